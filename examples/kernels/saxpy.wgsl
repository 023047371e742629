override BLOCK: u32 = 256;

struct Scalars { a: f32, n: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> scalars: Scalars;

@compute @workgroup_size(BLOCK)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < scalars.n {
        y[id.x] = scalars.a * x[id.x] + y[id.x];
    }
}
