//! devspan
