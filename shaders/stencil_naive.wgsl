// One cell per thread, with every neighbour loaded from memory.

@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn stencil_naive(@builtin(global_invocation_id) id: vec3u) {
    let cell = {{ "id" if DIMENSIONS == 3 else "vec3u(id.x, 0u, id.y)" }};
    if cell.x >= NX || cell.y >= NY || cell.z >= NZ {
        return;
    }
    let centre = input_at(cell.x, cell.y, cell.z);
    var result = weights.w0 * input[centre];
{% for r in range(1, RADIUS + 1) %}
    let ring{{ r }} = input[centre - {{ r }}u] + input[centre + {{ r }}u]
{% if DIMENSIONS == 3 %}
        + input[centre - {{ r }}u * IN_ROW] + input[centre + {{ r }}u * IN_ROW]
{% endif %}
        + input[centre - {{ r }}u * IN_PLANE] + input[centre + {{ r }}u * IN_PLANE];
    result = fma(weights.w{{ r }}, ring{{ r }}, result);
{% endfor %}
    output[output_at(cell.x, cell.y, cell.z)] = result;
}
