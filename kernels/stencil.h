// A star stencil of range RADIUS over NX x NY x NZ cells, with one weight per distance. A 2D
// stencil has one row per plane (NY is 1) and no neighbours in y. The input has a halo; its first
// cell is at ORIGIN, and rows of both arrays are padded to start on a vector boundary.

#define WEIGHTS element w0, element w1, element w2, element w3, element w4
#define INPUT_AT(x, y, z) (ORIGIN + (z) * IN_PLANE + (y) * IN_ROW + (x))
#define OUTPUT_AT(x, y, z) (((z) * NY + (y)) * OUT_ROW + (x))
#define VECTOR_AT(pointer) (*(GLOBAL const vec *)(pointer))
