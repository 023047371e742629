override BLOCK: u32 = 256;
override ITEMS: u32 = 16;

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sum: atomic<u32>;
@group(0) @binding(2) var<uniform> n: u32;

var<workgroup> parts: array<u32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn reduce(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) thread: u32) {
    var part = 0u;
    for (var item = 0u; item < ITEMS; item++) {
        let i = (block.x * ITEMS + item) * BLOCK + thread;
        if i < n { part += values[i]; }
    }
    parts[thread] = part;
    for (var adders = BLOCK / 2; adders > 0; adders /= 2) {
        workgroupBarrier();
        if thread < adders { parts[thread] += parts[thread + adders]; }
    }
    if thread == 0 { atomicAdd(&sum, parts[0]); }
}

@compute @workgroup_size(256)
fn reduce_plainly(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { atomicAdd(&sum, values[id.x]); }
}
