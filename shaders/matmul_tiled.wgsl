// C = A B with one output per thread, through square tiles in shared memory.

const TILE = BLOCK_X;

var<workgroup> a_tile: array<Element, TILE * TILE>;
var<workgroup> b_tile: array<Element, TILE * TILE>;

@compute @workgroup_size(TILE, TILE)
fn matmul_tiled(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    var sum = Element();
    for (var start = 0u; start < K; start += TILE) {
        a_tile[thread.y * TILE + thread.x] = load_a(id.y, start + thread.x);
        b_tile[thread.y * TILE + thread.x] = load_b(start + thread.y, id.x);
        workgroupBarrier();
{% for k in range(BLOCK_X) %}
        sum = fma(a_tile[thread.y * TILE + {{ k }}u], b_tile[{{ k }}u * TILE + thread.x], sum);
{% endfor %}
        workgroupBarrier();
    }
    store_c(id.y, id.x, sum);
}
