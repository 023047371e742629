// Vectors of a row-major matrix. Its sizes are constants, so every test that a size makes
// needless is compiled away. A block's tile is `tile_rows` by `tile_columns`.

// What lies beyond the edges reads as zero.
FUNCTION vec load_vector(GLOBAL const element *matrix, uint rows, uint columns, uint tile_rows,
                         uint tile_columns, uint row, uint column) {
    vec result = SPLAT(0);
    if (rows % tile_rows != 0 && row >= rows)
        return result;
    GLOBAL const element *first = matrix + row * columns + column;
    if (columns % WIDTH == 0) {
        if (columns % tile_columns == 0 || column < columns)
            result = *(GLOBAL const vec *)first;
    } else if (column + WIDTH <= columns) {
        result = LOAD_UNALIGNED(first);
    } else {
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            if (column + lane < columns)
                LANE(result, lane) = first[lane];
    }
    return result;
}

// What lies beyond the edges is left out.
FUNCTION void store_vector(GLOBAL element *matrix, uint rows, uint columns, uint tile_rows,
                           uint tile_columns, uint row, uint column, vec value) {
    if (rows % tile_rows != 0 && row >= rows)
        return;
    GLOBAL element *first = matrix + row * columns + column;
    if (columns % WIDTH == 0) {
        if (columns % tile_columns == 0 || column < columns)
            *(GLOBAL vec *)first = value;
    } else if (column + WIDTH <= columns) {
        STORE_UNALIGNED(first, value);
    } else {
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            if (column + lane < columns)
                first[lane] = LANE(value, lane);
    }
}
