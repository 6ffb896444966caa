#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 128) in;
layout(std430, binding = 0) buffer Data { int data[]; };
layout(push_constant) uniform Limits { uint limit; };
shared int tile[128];

void main() {
  const uint lane = gl_LocalInvocationIndex;
  [[unroll]] for (int i = 0; i < 4; i++) tile[lane] += data[lane + i]; // clean: unroll-ignored
  [[unroll]] for (uint i = 0; i < limit; i++) { // expect: unroll-ignored
    tile[lane] += data[i];
    barrier(); // clean: divergent-barrier
  }
  if (gl_GlobalInvocationID.x >= limit) return;
  barrier(); // expect: divergent-barrier
  data[lane] = tile[lane ^ 1];
}
