#define KERNEL(name) kernel void name(global float *out, global const float *in, int n)
#define I get_global_id(0)

KERNEL(scale) { if (I < n) out[I] = 3 * fabs(in[I]); }
KERNEL(square) { if (I < n) out[I] = in[I] * in[I]; }
KERNEL(smooth) { if (I + 1 < n) out[I] = in[I] + in[I + 1]; }
