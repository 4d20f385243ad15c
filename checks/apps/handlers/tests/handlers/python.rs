//! pyo3's functions, classes and modules, called by an embedded Python.

use std::ffi::CString;

use devspan::profiled;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::wrap_pymodule;

use crate::rows::assert_rows;

/// Scales a number.
#[profiled(key = by)]
#[pyfunction]
#[pyo3(signature = (number, *, by = 2))]
fn above(number: u32, by: u32) -> u32 {
    number * by
}

#[pyfunction(name = "renamed")]
#[profiled]
#[pyo3(signature = (text = "1"))]
fn below(py: Python<'_>, #[pyo3(from_py_with = as_text)] text: &str) -> PyResult<u8> {
    py.detach(|| text.parse()).map_err(|_| PyValueError::new_err("no number"))
}

fn as_text<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
    value.extract()
}

/// A class whose `impl` has these attributes.
macro_rules! counter {
    ($name:ident, $(#[$attribute:meta])*) => {
        #[pyclass]
        struct $name(u32);

        $(#[$attribute])*
        impl $name {
            #[classattr]
            const LIMIT: u32 = 9;

            #[new]
            #[pyo3(signature = (start = 0))]
            fn new(start: u32) -> Self { Self(start) }

            #[getter]
            fn get_value(&self) -> u32 { self.0 }

            #[profiled("own", key = value)]
            #[setter]
            fn set_value(&mut self, value: u32) { self.0 = value }

            #[classmethod]
            #[profiled(skip)]
            fn full(_class: &Bound<'_, PyType>) -> Self { Self(Self::LIMIT) }

            fn __len__(this: PyRef<'_, Self>) -> usize { this.0 as usize }
        }
    };
}

counter!(Above, #[profiled] #[pymethods]);
counter!(Below, #[pymethods] #[profiled]);

#[pyclass]
struct Members(u32);

#[pymethods]
impl Members {
    #[profiled]
    #[new]
    fn new() -> Self {
        Self(1)
    }

    #[getter]
    #[profiled]
    fn value(&self) -> u32 {
        self.0
    }

    #[profiled(key = by)]
    #[pyo3(signature = (by = 1))]
    fn add(&mut self, by: u32) {
        self.0 += by;
    }
}

#[profiled]
#[pymodule]
fn functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(above, module)?)?;
    module.add_function(wrap_pyfunction!(below, module)?)
}

#[pymodule]
#[profiled]
fn classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Above>()?;
    module.add_class::<Below>()?;
    module.add_class::<Members>()
}

#[profiled]
#[pymodule]
mod inline_above {
    #[pyo3::pyfunction]
    fn one() -> u8 {
        1
    }
}

#[pymodule]
#[profiled]
mod inline_below {
    #[pyo3::pyfunction]
    fn two() -> u8 {
        2
    }
}

/// Runs `lines` with the module as `m`.
#[track_caller]
fn run(module: impl Fn(Python<'_>) -> Py<PyModule>, lines: &[&str]) {
    Python::attach(|py| {
        let globals = PyDict::new(py);
        globals.set_item("m", module(py)).unwrap();
        py.run(&CString::new(lines.join("\n")).unwrap(), Some(&globals), None).unwrap();
    });
}

#[test]
fn functions_keep_their_signatures_names_and_errors() {
    let lines = [
        "import inspect, unittest",
        "assert [m.above(3), m.above(3, by=5), m.renamed(), m.renamed('4')] == [6, 15, 1, 4]",
        "assert str(inspect.signature(m.above)) == '(number, *, by=2)'",
        "assert m.above.__doc__ == 'Scales a number.'",
        "unittest.TestCase().assertRaises(ValueError, m.renamed, 'x')",
        "unittest.TestCase().assertRaises(TypeError, m.above, 3, 5)",
    ];
    let rows = ["above[2] 1", "above[5] 1", "below 3", "functions 1"];
    assert_rows(&rows, || run(|py| wrap_pymodule!(functions)(py), &lines));
}

#[test]
fn each_kind_of_method_is_timed() {
    let lines = [
        "for Counter in m.Above, m.Below:",
        "    counter = Counter(start=2)",
        "    counter.value += 1",
        "    assert [len(counter), Counter.full().value, Counter.LIMIT] == [3, 9, 9]",
        "members = m.Members()",
        "members.add(), members.add(by=5)",
        "assert members.value == 7",
    ];
    let rows = [
        "Above::__len__ 1",
        "Above::get_value 2",
        "Above::new 1",
        "Below::__len__ 1",
        "Below::get_value 2",
        "Below::new 1",
        "add[1] 1",
        "add[5] 1",
        "classes 1",
        "new 1",
        "own[3] 2",
        "value 1",
    ];
    assert_rows(&rows, || run(|py| wrap_pymodule!(classes)(py), &lines));
}

#[test]
fn an_inline_module_is_timed_as_the_attribute_finds_it() {
    assert_rows(&["one 1"], || {
        run(|py| wrap_pymodule!(inline_above)(py), &["assert m.one() == 1"])
    });
    // By then, pyo3 has added functions of its own.
    assert_rows(&["__pyo3_pymodule 1", "two 1"], || {
        run(|py| wrap_pymodule!(inline_below)(py), &["assert m.two() == 2"])
    });
}
