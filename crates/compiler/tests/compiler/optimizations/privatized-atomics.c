// ptx: .shared

void applies_to_a_histogram(int n, int *bins, const int *key) {
#pragma acc parallel loop copy(bins[0:64])
    for (int i = 0; i < n; i++) {
#pragma acc atomic
        bins[key[i] & 63] += 1;
    }
}

void refuses_a_capture(int n, int *bins, int *key) {
#pragma acc parallel loop copy(bins[0:64])
    for (int i = 0; i < n; i++) {
#pragma acc atomic capture
        key[i] = bins[key[i] & 63]++;
    }
}

void refuses_a_read(int n, int *bins, int *key) {
#pragma acc parallel loop copy(bins[0:64])
    for (int i = 0; i < n; i++) {
#pragma acc atomic
        bins[key[i] & 63] += 1;
        key[i] = bins[64];
    }
}

void refuses_two_operators(int n, int *bins, int *key) {
#pragma acc parallel loop copy(bins[0:64])
    for (int i = 0; i < n; i++) {
#pragma acc atomic
        bins[key[i] & 63] += 1;
#pragma acc atomic
        bins[key[i] & 63] |= 256;
    }
}

struct tally { int *bins; };

void applies_to_a_member(int n, struct tally *t, const int *key) {
#pragma acc parallel loop present(t, key)
    for (int i = 0; i < n; i++) {
#pragma acc atomic
        t->bins[key[i] & 63] += 1;
    }
}

void refuses_a_member_that_differs_between_iterations(int n, struct tally *t, const int *key) {
#pragma acc parallel loop present(t, key)
    for (int i = 0; i < n; i++) {
#pragma acc atomic
        t[i % 3].bins[key[i] & 63] += 1;
    }
}

void applies_to_rows(int n, int *bins, const int *key) {
#pragma acc parallel loop gang copy(bins[0:64]) copyin(key[0:n])
    for (int i = 0; i < n; i++)
#pragma acc loop vector
        for (int j = i + 1; j < n; j++) {
#pragma acc atomic
            bins[(key[i] - key[j]) & 63] += 1;
        }
}

void refuses_rows_that_each_have_their_own_bins(int n, int *bins, const int *key) {
#pragma acc parallel loop gang copy(bins[0:64 * n]) copyin(key[0:n])
    for (int i = 0; i < n; i++)
#pragma acc loop vector
        for (int j = i + 1; j < n; j++) {
#pragma acc atomic
            bins[64 * i + (key[j] & 63)] += 1;
        }
}
