#version 450
// VALUES numbers stay live across a loop, and ARRAY more are indexed at run time.
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform Steps { int steps; };
shared float tile[TILE];

void main() {
  const uint t = gl_LocalInvocationID.x;
  float state[VALUES], table[ARRAY];
  [[unroll]] for (int i = 0; i < VALUES; i++) state[i] = data[t + 64 * i];
  for (int i = 0; i < ARRAY; i++) table[i] = data[t ^ i];
  tile[t] = table[int(data[t]) % ARRAY];
  barrier();
  for (int step = 0; step < steps; step++)
    [[unroll]] for (int i = 0; i < VALUES; i++) state[i] += state[(i + 1) % VALUES] * tile[step];
  [[unroll]] for (int i = 0; i < VALUES; i++) data[t + 64 * i] = state[i];
}
