// C = A B with one output per thread. Neighbouring threads read neighbouring columns.

@compute @workgroup_size(BLOCK_X, BLOCK_Y)
fn matmul_naive(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y;
    let column = id.x;
    if row >= M || column >= N {
        return;
    }
    var sum = Element();
    for (var k = 0u; k < K; k++) {
        sum = fma(a[row * K + k], b[k * N + column], sum);
    }
    c[row * N + column] = sum;
}
