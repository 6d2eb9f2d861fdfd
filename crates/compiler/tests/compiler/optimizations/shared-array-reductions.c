// ptx: .shared

void applies_to_counters(int n, int m, int *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[0:256]) present(key)
    for (int i = 0; i < n; i++) bins[key[i]]++;
}

void applies_to_a_number_of_counters_known_at_launch(int n, int m, long *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[2:m]) present(key)
    for (int i = 0; i < n; i++) bins[key[i]] -= i;
}

void applies_to_a_few_reals(int n, int m, double *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[0:16]) present(key)
    for (int i = 0; i < n; i++) bins[key[i]] += 0.5;
}

void refuses_many_reals(int n, int m, double *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[0:256]) present(key)
    for (int i = 0; i < n; i++) bins[key[i]] += 0.5;
}

void refuses_a_counter_that_is_read(int n, int m, int *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[0:256]) present(key)
    for (int i = 0; i < n; i++) key[i] = bins[key[i]]++;
}

void refuses_another_operator(int n, int m, int *bins, int *key) {
#pragma acc parallel loop reduction(max:bins[0:256]) present(key)
    for (int i = 0; i < n; i++) bins[key[i]] += 1;
}

void refuses_subscripts_that_are_no_data(int n, int m, int *bins, int *key) {
#pragma acc parallel loop reduction(+:bins[0:16]) present(key)
    for (int i = 0; i < n; i++) for (int j = 0; j < 16; j++) bins[j] += key[i] >> j;
}
