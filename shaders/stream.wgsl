// Fill, copy and triad; kernels/stream.cl explains them.

@group(0) @binding(0) var<storage, read_write> a: array<Vector>;
@group(0) @binding(1) var<storage, read> b: array<Vector>;
@group(0) @binding(2) var<storage, read> c: array<Vector>;
@group(0) @binding(3) var<uniform> s: Element;

const ITEMS = {{ ITEMS }}u;
const STREAMS = {{ STREAMS }}u;

fn update(i: u32) {
{% if GRID_OVERSHOOTS %}
    if i >= {{ LENGTH }}u {
        return;
    }
{% endif %}
{% if INPUTS == 0 %}
    let scrambled = (Vector(i * WIDTH) + Vector({{ range(WIDTH) | join(", ") }})) * 0x9e3779b1u;
    a[i] = scrambled * scrambled + scrambled;
{% elif INPUTS == 1 %}
    a[i] = b[i];
{% else %}
    a[i] = fma(Vector(s), c[i], b[i]);
{% endif %}
}

@compute @workgroup_size(BLOCK_X)
fn {{ ["fill", "copy", "triad"][INPUTS] }}(
    @builtin(workgroup_id) block: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let start = (block.y * grid.x + block.x) * (ITEMS * BLOCK_X) + thread;
    for (var item = 0u; item < ITEMS / STREAMS; item++) {
{% for stream in range(STREAMS) %}
        update(start + ({{ stream }}u * (ITEMS / STREAMS) + item) * BLOCK_X);
{% endfor %}
    }
}
