__global__ void stencil(const float *input, float *output, unsigned nx, unsigned ny) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= nx || y >= ny) return;
    unsigned row = nx + 2, i = (y + 1) * row + x + 1;
    float ring = input[i - 1] + input[i + 1] + input[i - row] + input[i + row];
    output[y * nx + x] = 0.6f * input[i] + 0.1f * ring;
}
