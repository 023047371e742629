// C = A B in the shape that suits a driver on the host's processor. There every load, shared or
// not, is a loop over the SIMD lanes and costs as much as dozens of multiplications. So each
// thread keeps as many outputs as the compiler can bear, and nothing is staged.
{% set VECTORS = ITEM_N // WIDTH %}

@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn matmul_tuned(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y * {{ ITEM_M }}u;
    let column = id.x * {{ ITEM_N }}u;
{% for i in range(ITEM_M) %}
{% for j in range(VECTORS) %}
    var sum{{ i }}_{{ j }} = Vector();
{% endfor %}
{% endfor %}

    for (var start = 0u; start < K; start += WIDTH) {
{% for lane in range(WIDTH) %}
{% for j in range(VECTORS) %}
        let b{{ lane }}_{{ j }} = load_b(start + {{ lane }}u, column + {{ j }}u * WIDTH);
{% endfor %}
{% endfor %}
{% for i in range(ITEM_M) %}
        let a{{ i }} = load_a(row + {{ i }}u, start);
{% endfor %}
{% for i in range(ITEM_M) %}
{% for j in range(VECTORS) %}
{% for lane in range(WIDTH) %}
        sum{{ i }}_{{ j }} = fma(Vector(a{{ i }}[{{ lane }}]), b{{ lane }}_{{ j }}, sum{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
{% endfor %}
    }

{% for i in range(ITEM_M) %}
{% for j in range(VECTORS) %}
    store_c(row + {{ i }}u, column + {{ j }}u * WIDTH, sum{{ i }}_{{ j }});
{% endfor %}
{% endfor %}
}
