// ptx: %ctaid.y

void applies_to_a_plain_nest(int n, double a[][512]) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 512; j++) a[i][j] = 0;
}

void applies_past_an_unchanged_read(int n, double *a) {
#pragma acc kernels
    for (int i = 0; i < n; i++) {
        double factor = a[i * 512];
        for (int j = 1; j < 512; j++) a[i * 512 + j] *= factor;
    }
}

void refuses_a_pivot(int n, double *a) {
#pragma acc kernels
    for (int i = 0; i < n; i++) {
        double factor = a[i * 512];
        for (int j = 0; j < 512; j++) a[i * 512 + j] *= factor;
    }
}

void refuses_a_possible_alias(int n, double *a, double *x) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        double factor = x[i];
#pragma acc loop
        for (int j = 0; j < n; j++) a[i * n + j] *= factor;
    }
}

void applies_past_a_loop_that_is_no_better_for_the_lanes(int n, double *restrict a, double *restrict b) {
#pragma acc parallel loop gang vector
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++) a[(k * n + j) * n + i] = b[(k * n + j) * n + i];
}
