override BLOCK_X: u32 = 64;
override BLOCK_Y: u32 = 4;

struct Size { nx: u32, ny: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> size: Size;

@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn stencil(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= size.nx || id.y >= size.ny { return; }
    let row = size.nx + 2;
    let i = (id.y + 1) * row + id.x + 1;
    let ring = input[i - 1] + input[i + 1] + input[i - row] + input[i + row];
    output[id.y * size.nx + id.x] = 0.6 * input[i] + 0.1 * ring;
}
