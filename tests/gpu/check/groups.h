/* The groups of cases. */
#ifndef FV_TESTS_GPU_CHECK_GROUPS_H
#define FV_TESTS_GPU_CHECK_GROUPS_H

/* layers.c */
void check_tiles(void);
void check_epilogues(void);
void check_shared_layers(void);

/* operators.c */
void check_convolutions(void);
void check_products(void);
void check_pools(void);
void check_resizes(void);
void check_lines(void);
void check_elements(void);
void check_moves(void);

/* predictors.c */
void check_pictures(void);
void check_detectors(void);

void check_sieves(void);
void check_networks(void);
void check_memory(void);

#endif
