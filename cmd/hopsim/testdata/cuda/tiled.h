#ifndef TILE
#define TILE 32
#endif
#ifndef PAD
#define PAD 0
#endif
#ifndef BARRIER
#define BARRIER 1
#endif
#define FIXED 0
