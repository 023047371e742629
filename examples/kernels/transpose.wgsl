override TILE: u32 = 32;
override ROWS: u32 = 8;

struct Size { width: u32, height: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<uniform> size: Size;

// The extra column puts the elements of a column in different banks.
var<workgroup> tile: array<f32, TILE * (TILE + 1)>;

@compute @workgroup_size(16, 16)
fn transpose_plainly(@builtin(global_invocation_id) id: vec3u) {
    if id.x < size.width && id.y < size.height {
        output[id.x * size.height + id.y] = input[id.y * size.width + id.x];
    }
}

@compute @workgroup_size(TILE, ROWS)
fn transpose_tiled(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let left = block.x * TILE;
    let top = block.y * TILE;
    let lane = thread.x;
    for (var row = thread.y; row < TILE; row += ROWS) {
        if left + lane < size.width && top + row < size.height {
            tile[row * (TILE + 1) + lane] = input[(top + row) * size.width + left + lane];
        }
    }
    workgroupBarrier();
    for (var row = thread.y; row < TILE; row += ROWS) {
        if left + row < size.width && top + lane < size.height {
            output[(left + row) * size.height + top + lane] = tile[lane * (TILE + 1) + row];
        }
    }
}
