RWStructuredBuffer<int> data : register(u0);
StructuredBuffer<int> trips : register(t0);
cbuffer Limits : register(b0) { uint limit; };
groupshared int tile[128];

void wait_for_all() {
  GroupMemoryBarrierWithGroupSync(); // expect: divergent-barrier
}
[numthreads(128, 1, 1)] void through_a_call(uint lane : SV_GroupIndex) {
  tile[lane] = data[lane];
  if (lane < 16) wait_for_all();
  data[lane] = tile[lane ^ 1];
}
[numthreads(128, 1, 1)] void uneven_trips(uint3 id : SV_DispatchThreadID) {
  for (int i = 0; i < trips[id.x]; i++) {
    data[id.x] += data[i];
    AllMemoryBarrierWithGroupSync(); // expect: divergent-barrier
  }
}
[numthreads(128, 1, 1)] void even_trips(uint3 group : SV_GroupID, uint lane : SV_GroupIndex) {
  if (group.x >= limit) return;
  for (int i = 0; i < trips[group.x]; i++) {
    if (data[lane] > 0) data[lane] += data[i];
    AllMemoryBarrierWithGroupSync(); // clean: divergent-barrier
  }
}
[numthreads(128, 1, 1)] void only_a_fence(uint lane : SV_GroupIndex) {
  tile[lane] = data[lane];
  if (lane < limit) GroupMemoryBarrier(); // clean: divergent-barrier
  data[lane] = tile[lane ^ 1];
}
