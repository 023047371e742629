// Shared-memory bandwidth; kernels/shared.cl explains it.

const ROWS = {{ ROWS }}u;
const COLUMNS = {{ COLUMNS }}u;

@group(0) @binding(0) var<storage, read> data: array<Vector>;
@group(0) @binding(1) var<storage, read_write> sums: array<Vector>;
@group(0) @binding(2) var<uniform> trips: u32;

var<workgroup> table: array<Vector, ROWS * COLUMNS>;

@compute @workgroup_size(BLOCK_X)
fn shared_sum(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var i = thread; i < ROWS * COLUMNS; i += BLOCK_X) {
        table[i] = data[i];
    }
    workgroupBarrier();

    var sum = Vector();
    for (var trip = 0u; trip < trips; trip++) {
        let column = (thread + trip) % COLUMNS;
{% for row in range(ROWS) %}
        sum += table[{{ row }}u * COLUMNS + column];
{% endfor %}
    }
    sums[id.x] = sum;
}
