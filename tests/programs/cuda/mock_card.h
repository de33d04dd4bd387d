// A libcuda.so.1 that runs the kernels of the tests of captures, in C. It is mock_driver.c, with the functions of
// mock_card.c and mock_card_memory.c in place of those that have the same names.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, INVALID_IMAGE = 200, INVALID_HANDLE = 400, NOT_FOUND = 500, NOT_READY = 600 };
enum { ILLEGAL_ADDRESS = 700, INVALID_CLUSTER_SIZE = 912 };

// After a kernel has faulted, most calls fail with this.
extern int mock_fault;

// The place that holds these bytes of the GPU's, if one allocation has them all.
void *mock_backing(uint64_t address, size_t bytes);
// The address of a new variable. Those that are not managed lie side by side.
uint64_t mock_variable(size_t bytes, int is_managed);
// Runs the kernels that wait in `stream`, and gives mock_fault.
int mock_drain(void *stream);
