// ptx: ld.shared

void applies_to_a_product(int n, float *a, float *b, float *c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s + c[i * n + j];
        }
}

void refuses_an_address_from_the_result(int n, float *a, float *b, float *c, float *bias) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s + bias[(int)c[i * n + j]];
        }
}

void refuses_an_earlier_write(int n, float *a, float *b, float *c, float *d) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            d[i * n + j] = 0;
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s;
        }
}

void applies_before_a_branch(int n, float *a, float *b, float *c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            if (s > c[i * n + j]) c[i * n + j] = s;
        }
}

void applies_after_a_write_to_other_memory(int n, double *restrict a, double *restrict b, double *restrict c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

void applies_to_a_loop_that_some_iterations_skip(int n, float *a, float *b, float *c, int *wanted) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (wanted[i * n + j]) {
                float s = 0;
                for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
                c[i * n + j] = s;
            }
}

void applies_where_the_others_store_something_else(int n, float *x, float *c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (i == j) {
                c[i * n + j] = 0;
                continue;
            }
            float s = 0;
            for (int k = 0; k < n; k++) s += x[i * n + k] * x[j * n + k];
            c[i * n + j] = s;
        }
}

void refuses_a_read_that_only_a_skipped_iteration_would_make(int n, float *a, float *b, float *c, float *w, int *wanted) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (wanted[i * n + j]) {
                float s = 0;
                for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j] + w[i - j];
                c[i * n + j] = s;
            }
}

void refuses_a_second_branch_before_the_loop(int n, float *a, float *b, float *c, float *w) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if ((i ^ j) & 1) {
                float s = 0;
                if (j == 7) s = w[i];
                for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
                c[i * n + j] = s;
            }
}

void refuses_a_branch_that_guards_a_quotient(int n, int *a, int *b, int *c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (i != j) {
                int s = n / (i - j);
                for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
                c[i * n + j] = s;
            }
}

void refuses_a_batch_of_tiny_products(int n, float (*a)[8][64], float (*b)[64][8], float (*c)[8][8]) {
#pragma acc parallel loop collapse(3)
    for (int e = 0; e < n; e++)
        for (int i = 0; i < 8; i++)
            for (int j = 0; j < 8; j++) {
                float s = 0;
                for (int k = 0; k < 64; k++) s += a[e][i][k] * b[e][k][j];
                c[e][i][j] = s;
            }
}

void refuses_a_product_of_few_rows(int n, float *restrict a, float *restrict b, float *restrict c) {
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < 10; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int k = 0; k < 64; k++) s += a[i * 64 + k] * b[k * n + j];
            c[i * n + j] = s;
        }
}

void refuses_a_short_loop(int n, float *restrict a, float *restrict weight, float *restrict c) {
#pragma acc parallel loop collapse(2)
    for (int i = 4; i < n; i++)
        for (int j = 4; j < n; j++) {
            float s = 0;
            for (int r = 0; r <= 4; r++) s += weight[r] * (a[(i - r) * n + j] + a[i * n + j - r]);
            c[i * n + j] = s;
        }
}

void applies_where_a_point_skips_itself(int n, float *restrict x, float *restrict force) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        float s = 0;
#pragma acc loop seq
        for (int j = 0; j < n; j++)
            if (j != i) s += x[j] * (x[j] - x[i]);
        force[i] = s;
    }
}

void refuses_a_trip_that_all_points_skip(int n, int hole, float *restrict x, float *restrict force) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        float s = 0;
#pragma acc loop seq
        for (int j = 0; j < n; j++)
            if (j != hole) s += x[j] * (x[j] - x[i]);
        force[i] = s;
    }
}

void refuses_a_skip_that_guards_a_quotient(int n, int *restrict x, int *restrict force) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        int s = 0;
#pragma acc loop seq
        for (int j = 0; j < n; j++)
            if (j != i) s += x[j] / (j - i);
        force[i] = s;
    }
}

void applies_to_tables_of_rows(int n, float **a, float **b, float **c) {
#pragma acc parallel loop collapse(2) present(a, b, c)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i][k] * b[k][j];
            c[i][j] = s;
        }
}

void applies_though_the_sum_is_marked(int n, float *a, float *b, float *c) {
#pragma acc parallel loop gang collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float s = 0;
#pragma acc loop vector reduction(+:s)
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s;
        }
}
