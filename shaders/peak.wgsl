// Peak arithmetic; kernels/peak.cl explains the ring of chains.

struct Scalars { trips: u32, step: {{ STEP_TYPE }} }

@group(0) @binding(0) var<storage, read> seeds: array<Vector>;
@group(0) @binding(1) var<storage, read_write> sums: array<Vector>;
@group(0) @binding(2) var<uniform> scalars: Scalars;

@compute @workgroup_size(BLOCK_X)
fn peak(@builtin(global_invocation_id) id: vec3u) {
    let factor = Vector(Element(scalars.step));
    let trips = scalars.trips;
    var x0 = seeds[id.x];
{% for c in range(1, CHAINS) %}
    var x{{ c }} = x{{ c - 1 }} + x0;
{% endfor %}

    for (var trip = 0u; trip < trips; trip++) {
{% for round in range(ROUNDS_PER_TRIP) %}
{% for c in range(CHAINS) %}
        x{{ c }} = {{ mad("x" ~ (c + 1) % CHAINS, "factor", "x" ~ c) }};
{% endfor %}
{% endfor %}
    }

    var sum = x0;
{% for c in range(1, CHAINS) %}
    sum += x{{ c }};
{% endfor %}
    sums[id.x] = sum;
}
