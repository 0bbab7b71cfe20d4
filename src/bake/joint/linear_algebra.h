/* Small symmetric matrices, in arithmetic that every machine rounds alike. */
#ifndef WEIR_BAKE_JOINT_LINEAR_ALGEBRA_H
#define WEIR_BAKE_JOINT_LINEAR_ALGEBRA_H

enum { WEIR_MATRIX_SIDE = 16 };

typedef struct weir_symmetric {
    int side;
    double at[WEIR_MATRIX_SIDE][WEIR_MATRIX_SIDE];
} weir_symmetric;

/* Gives the eigenvectors as rows, largest eigenvalue first, and leaves those values on the matrix's diagonal. */
void weir_symmetric_diagonalise(weir_symmetric *matrix, double vectors[][WEIR_MATRIX_SIDE]);

/* Replaces a positive definite matrix by its Cholesky factor. */
void weir_symmetric_factor(weir_symmetric *matrix);
/* Solves in place, with that factor. */
void weir_symmetric_solve(const weir_symmetric *factor, double *values);

#endif
