// What walk.hip's kernel is tuned by. It has no code, so no line table names it.
#ifndef STEP
#define STEP 1
#endif
