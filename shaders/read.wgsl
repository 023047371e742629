// Read bandwidth; kernels/read.cl explains the chunks and passes.

struct Scalars { chunks: u32, items: u32, passes: u32, stride: u32 }

@group(0) @binding(0) var<storage, read> data: array<Vector>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
@group(0) @binding(2) var<uniform> scalars: Scalars;

@compute @workgroup_size(BLOCK_X)
fn read_sum(
    @builtin(workgroup_id) block: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let given = scalars;
    let first = (block.y * grid.x + block.x) % given.chunks;
    let stream_length = given.items / {{ STREAMS }}u * BLOCK_X;
    var sum = Vector();
    var chunk = first;
    for (var done = 0u; done < given.passes; done++) {
        let start = chunk * given.items * BLOCK_X + thread;
        for (var i = 0u; i < stream_length; i += {{ UNROLL }}u * BLOCK_X) {
{% for s in range(STREAMS) %}
{% for u in range(UNROLL) %}
            sum += data[start + {{ s }}u * stream_length + i + {{ u }}u * BLOCK_X];
{% endfor %}
{% endfor %}
        }
        chunk = select(0u, chunk + given.stride, chunk + given.stride < given.chunks);
    }
    let total = {{ "sum" if WIDTH == 1 else "dot(sum, Vector(1u))" }};
    sums[first * BLOCK_X + thread] = total;
    if first == 0u && thread == 0u {
        sums[given.chunks * BLOCK_X + block.y] = total;
    }
}
