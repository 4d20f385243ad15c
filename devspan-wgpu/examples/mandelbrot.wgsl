// For each pixel of a square picture, the steps that its point takes to escape.
override SIDE: u32;
override MOST_STEPS: u32;

@group(0) @binding(0) var<storage, read_write> steps: array<u32>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) pixel: vec3u) {
    let c = vec2f(pixel.xy) / f32(SIDE) * 3.0 - vec2f(2.0, 1.5);
    var z = vec2f(0.0);
    var step = 0u;
    for (; step < MOST_STEPS && dot(z, z) <= 4.0; step++) {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    }
    steps[pixel.y * SIDE + pixel.x] = step;
}
