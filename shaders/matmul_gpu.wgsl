// C = A B in the shape that suits a GPU; see kernels/matmul_gpu.cl. Here A is not transposed,
// since two threads may not write lanes of one WGSL vector: its vectors run along k instead.
{% set VECTORS = ITEM_N // WIDTH %}
{% set A_LOADS = TILE_M * TILE_K // WIDTH // (BLOCK_X * BLOCK_Y) %}
{% set B_LOADS = TILE_K * TILE_N // WIDTH // (BLOCK_X * BLOCK_Y) %}

const TILE_M = {{ TILE_M }}u;
const TILE_N = {{ TILE_N }}u;
const TILE_K = {{ TILE_K }}u;
const A_PITCH = TILE_K / WIDTH;
const B_PITCH = TILE_N / WIDTH;
const THREADS = BLOCK_X * BLOCK_Y;

var<workgroup> a_tile: array<Vector, TILE_M * A_PITCH>;
var<workgroup> b_tile: array<Vector, TILE_K * B_PITCH>;

fn fetch_a(block: vec3u, start: u32, i: u32) -> Vector {
    return load_a(block.y * TILE_M + i / A_PITCH, start + i % A_PITCH * WIDTH);
}

fn fetch_b(block: vec3u, start: u32, i: u32) -> Vector {
    return load_b(start + i / B_PITCH, block.x * TILE_N + i % B_PITCH * WIDTH);
}

{% macro fetch(keyword, start) %}
{% for name, loads in [("a", A_LOADS), ("b", B_LOADS)] %}
{% for load in range(loads) %}
        {{ keyword }}{{ name }}_next{{ load }} = fetch_{{ name }}(block, {{ start }}, index + {{ load }}u * THREADS);
{% endfor %}
{% endfor %}
{% endmacro %}
@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn matmul_tuned(
    @builtin(workgroup_id) block: vec3u,
    @builtin(local_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
{% for i in range(ITEM_M) %}
{% for j in range(VECTORS) %}
    var sum{{ i }}_{{ j }} = Vector();
{% endfor %}
{% endfor %}
{{ fetch("var ", "0u") if STAGING else "" }}
    for (var start = 0u; start < K; start += TILE_K) {
{{ "" if STAGING else fetch("let ", "start") }}
{% for name, loads in [("a", A_LOADS), ("b", B_LOADS)] %}
{% for load in range(loads) %}
        {{ name }}_tile[index + {{ load }}u * THREADS] = {{ name }}_next{{ load }};
{% endfor %}
{% endfor %}
        workgroupBarrier();
{% if STAGING %}
        if start + TILE_K < K {
{{ fetch("", "start + TILE_K") }}
        }
{% endif %}
        for (var step = 0u; step < A_PITCH; step++) {
{% for lane in range(WIDTH) %}
{% for j in range(VECTORS) %}
            let b{{ lane }}_{{ j }} = b_tile[(step * WIDTH + {{ lane }}u) * B_PITCH + {{ j }}u * BLOCK_X + thread.x];
{% endfor %}
{% endfor %}
{% for i in range(ITEM_M) %}
            let a{{ i }} = a_tile[({{ i }}u * BLOCK_Y + thread.y) * A_PITCH + step];
{% for lane in range(WIDTH) %}
{% for j in range(VECTORS) %}
            sum{{ i }}_{{ j }} = fma(Vector(a{{ i }}[{{ lane }}]), b{{ lane }}_{{ j }}, sum{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
{% endfor %}
        }
        workgroupBarrier();
    }

    let row = block.y * TILE_M + thread.y;
    let column = block.x * TILE_N + thread.x * WIDTH;
{% for i in range(ITEM_M) %}
{% for j in range(VECTORS) %}
    store_c(row + {{ i }}u * BLOCK_Y, column + {{ j }}u * BLOCK_X * WIDTH, sum{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
}
