/* The cyclic Jacobi method and the Cholesky decomposition (Golub and Van Loan, "Matrix Computations"). */
#include "bake/joint/linear_algebra.h"

#include <math.h>
#include <stdbool.h>

static void rotate(double *a, double *b, double cosine, double sine) {
    double first = *a;
    *a = cosine * first - sine * *b;
    *b = sine * first + cosine * *b;
}

/* Zeroes one element off the diagonal, unless it hardly couples its two variables. */
static bool rotate_away(weir_symmetric *matrix, double vectors[][WEIR_MATRIX_SIDE], int p, int q) {
    const double NEGLIGIBLE = 1e-4;
    double(*at)[WEIR_MATRIX_SIDE] = matrix->at;
    if (at[p][q] * at[p][q] <= NEGLIGIBLE * (fabs(at[p][p] * at[q][q]) + NEGLIGIBLE))
        return false;
    double half_cotangent = (at[q][q] - at[p][p]) / (2 * at[p][q]);
    double tangent =
        copysign(1, half_cotangent) / (fabs(half_cotangent) + sqrt(half_cotangent * half_cotangent + 1));
    double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
    for (int k = 0; k < matrix->side; k++)
        rotate(&at[k][p], &at[k][q], cosine, sine);
    for (int k = 0; k < matrix->side; k++) {
        rotate(&at[p][k], &at[q][k], cosine, sine);
        rotate(&vectors[p][k], &vectors[q][k], cosine, sine);
    }
    return true;
}

static void swap(double *a, double *b) {
    double held = *a;
    *a = *b;
    *b = held;
}

void weir_symmetric_diagonalise(weir_symmetric *matrix, double vectors[][WEIR_MATRIX_SIDE]) {
    enum { MOST_SWEEPS = 8 };
    int side = matrix->side;
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++)
            vectors[i][j] = i == j;
    bool rotated = true;
    for (int sweep = 0; rotated && sweep < MOST_SWEEPS; sweep++) {
        rotated = false;
        for (int p = 0; p < side; p++)
            for (int q = p + 1; q < side; q++)
                rotated |= rotate_away(matrix, vectors, p, q);
    }
    for (int i = 0; i < side; i++) {
        int largest = i;
        for (int j = i + 1; j < side; j++)
            largest = matrix->at[j][j] > matrix->at[largest][largest] ? j : largest;
        swap(&matrix->at[i][i], &matrix->at[largest][largest]);
        for (int k = 0; k < side; k++)
            swap(&vectors[i][k], &vectors[largest][k]);
    }
}

void weir_symmetric_factor(weir_symmetric *matrix) {
    for (int i = 0; i < matrix->side; i++) {
        for (int j = 0; j <= i; j++) {
            double left = matrix->at[i][j];
            for (int k = 0; k < j; k++)
                left -= matrix->at[i][k] * matrix->at[j][k];
            matrix->at[i][j] = i == j ? sqrt(left) : left / matrix->at[j][j];
        }
    }
}

void weir_symmetric_solve(const weir_symmetric *factor, double *values) {
    for (int i = 0; i < factor->side; i++) {
        for (int k = 0; k < i; k++)
            values[i] -= factor->at[i][k] * values[k];
        values[i] /= factor->at[i][i];
    }
    for (int i = factor->side; i--;) {
        for (int k = i + 1; k < factor->side; k++)
            values[i] -= factor->at[k][i] * values[k];
        values[i] /= factor->at[i][i];
    }
}
