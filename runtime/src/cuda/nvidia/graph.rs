//! CUDA graphs of kernels in a row. They are built node by node, since the driver's stream capture
//! would fail if another thread synchronised the context meanwhile.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::api::{Handle, KernelNode};
use super::context::{Context, cu};
use crate::Result;
use crate::cuda::driver::{GraphHandle, LaunchConfig};

/// Calls `call` with the description of a node. The driver copies the arguments.
fn with_node(launch: LaunchConfig, call: impl FnOnce(&KernelNode) -> Result<()>) -> Result<()> {
    let mut parameters = [launch.arguments.as_ptr().cast_mut().cast::<c_void>()];
    call(&KernelNode {
        function: launch.function.function,
        grid: [launch.blocks, 1, 1],
        block: [launch.threads, 1, 1],
        shared_bytes: launch.shared_bytes,
        parameters: parameters.as_mut_ptr(),
        extra: null_mut(),
        unused: [0; 2],
    })
}

pub(super) fn create(context: &Context, launches: &[LaunchConfig]) -> Result<GraphHandle> {
    let (mut graph, mut executable, mut nodes) = (0, 0, Vec::<Handle>::new());
    cu!(context, cuGraphCreate(&mut graph, 0))?;
    let add = |&launch: &LaunchConfig| {
        let (mut node, after) = (0, &nodes[nodes.len().saturating_sub(1)..]);
        let (count, after) =
            (after.len(), after.first().map_or(std::ptr::null(), std::ptr::from_ref));
        with_node(launch, |own| {
            cu!(context, cuGraphAddKernelNode_v2(&mut node, graph, after, count, own))
        })?;
        nodes.push(node);
        Ok(())
    };
    (launches.iter().try_for_each(add))
        .and_then(|()| cu!(context, cuGraphInstantiateWithFlags(&mut executable, graph, 0)))
        .inspect_err(|_| drop(cu!(context, cuGraphDestroy(graph))))?;
    Ok(GraphHandle { graph, executable, nodes })
}

pub(super) fn update(
    context: &Context,
    graph: &GraphHandle,
    node: usize,
    launch: LaunchConfig,
) -> Result<()> {
    let (executable, node) = (graph.executable, graph.nodes[node]);
    with_node(launch, |own| cu!(context, cuGraphExecKernelNodeSetParams_v2(executable, node, own)))
}

pub(super) fn destroy(context: &Context, graph: &GraphHandle) -> Result<()> {
    cu!(context, cuGraphExecDestroy(graph.executable))?;
    cu!(context, cuGraphDestroy(graph.graph))
}
