__kernel void stencil(__global const float *input, __global float *output, uint nx, uint ny) {
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x >= nx || y >= ny) return;
    size_t row = nx + 2, i = (y + 1) * row + x + 1;
    float ring = input[i - 1] + input[i + 1] + input[i - row] + input[i + row];
    output[y * nx + x] = 0.6f * input[i] + 0.1f * ring;
}
