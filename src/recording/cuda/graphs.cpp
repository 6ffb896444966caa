#include "recording/cuda/graphs.h"

#include "recording/cuda/driver.h"

namespace spillway {
namespace {

LaunchCall call_of(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS &p) {
  LaunchCall call{.function = p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern),
                  .launch = LaunchCall::sizes_in(p),
                  .arguments = p.kernelParams,
                  .extra = p.extra};
  for (const auto id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION})
    if (CUlaunchAttribute attribute{.id = id};
        CUDA_TRY(cuGraphKernelNodeGetAttribute)(node, id, &attribute.value) == CUDA_SUCCESS)
      call.take(attribute);
  return call;
}

void add_nodes(CUgraph graph, GraphCall &call) {
  size_t count = 0;
  CUDA_CALL(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) CUDA_CALL(cuGraphGetNodes, graph, nodes.data(), &count);
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    CUDA_CALL(cuGraphNodeGetType, node, &type);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      CUDA_CALL(cuGraphChildGraphNodeGetGraph, node, &child);
      add_nodes(child, call);
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      CUDA_KERNEL_NODE_PARAMS parameters{};
      CUDA_CALL(cuGraphKernelNodeGetParams, node, &parameters);
      call.nodes[node] = call_of(node, parameters);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      CUDA_MEMCPY3D copy;
      CUDA_CALL(cuGraphMemcpyNodeGetParams, node, &copy);
      call.copies.emplace_back(node, copy);
    }
  }
}

GraphCall definition(CUgraphExec instance, CUgraph graph) {
  GraphCall call{GraphCall::defined, instance};
  add_nodes(graph, call);
  return call;
}

GraphCall change(CUgraphExec instance, CUgraphNode node,
                 const CUDA_KERNEL_NODE_PARAMS &parameters) {
  return {GraphCall::changed, instance, {{node, call_of(node, parameters)}}};
}

using Reader = GraphCall (*)(const void *parameters);

const std::map<CUpti_CallbackId, Reader> &readers() {
  static const auto *const table = new std::map<CUpti_CallbackId, Reader>{
      DRIVER_CALL(cuGraphInstantiate_v2, definition(*p.phGraphExec, p.hGraph)),
      DRIVER_CALL(cuGraphInstantiateWithFlags, definition(*p.phGraphExec, p.hGraph)),
      DRIVER_CALL(cuGraphInstantiateWithParams, definition(*p.phGraphExec, p.hGraph)),
      DRIVER_CALL(cuGraphInstantiateWithParams_ptsz, definition(*p.phGraphExec, p.hGraph)),
      DRIVER_CALL(cuGraphExecUpdate_v2, definition(p.hGraphExec, p.hGraph)),
      DRIVER_CALL(cuGraphExecKernelNodeSetParams_v2, change(p.hGraphExec, p.hNode, *p.nodeParams)),
      DRIVER_CALL(cuGraphExecMemcpyNodeSetParams,
                  GraphCall{GraphCall::changed, p.hGraphExec, {}, {{p.hNode, *p.copyParams}}}),
      DRIVER_CALL(cuGraphLaunch, GraphCall{GraphCall::launched, p.hGraph}),
      DRIVER_CALL(cuGraphLaunch_ptsz, GraphCall{GraphCall::launched, p.hGraphExec}),
      DRIVER_CALL(cuGraphExecDestroy, GraphCall{GraphCall::destroyed, p.hGraphExec}),
  };
  return *table;
}

} // namespace

std::vector<CUpti_CallbackId> GraphCall::callbacks() { return calls_in(readers()); }

std::optional<GraphCall> GraphCall::from(CUpti_CallbackId id, const void *parameters) {
  const auto reader = readers().find(id);
  return reader == readers().end() ? std::nullopt : std::optional(reader->second(parameters));
}

} // namespace spillway
