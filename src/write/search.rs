//! Follows values back through a graph, from where they are used to what they are computed from.

use crate::formats::onnx::graph::{Graph, Node, NodeId, ValueId};

/// What a search makes of one input of a node.
pub enum Edge<Mark> {
    /// It is what the search looks for.
    Found(Mark),
    /// It leads to whatever the node's outputs lead to.
    Passes,
    Stops,
}

pub struct Search<'a> {
    pub graph: &'a Graph<'a>,
    /// By value. An output of an If is made in each branch.
    makers: Vec<Vec<NodeId>>,
}

/// Whether an input has no part in the node's result. A call and a control node have links or copies that do.
fn is_ignored(node: &Node, input: usize) -> bool {
    node.is_replaced
        || node.is_any(&["Shape", "Size", "If", "Loop", "Scan"])
        || input == 1 && node.is("CastLike")
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let mut makers = vec![Vec::new(); graph.values.len()];
        for (id, node) in graph.nodes.iter().enumerate() {
            node.outputs.clone().for_each(|value| makers[value].push(id));
        }
        Self { graph, makers }
    }

    /// For each value, the mark of something that it leads to: one of `ends`, or an input that `judge` finds.
    pub fn marks<Mark: Copy>(
        &self,
        mut ends: Vec<(ValueId, Mark)>,
        judge: impl Fn(NodeId, usize) -> Edge<Mark>,
    ) -> Vec<Option<Mark>> {
        let nodes = &self.graph.nodes;
        let inputs_of = |id: NodeId| {
            let used = (0..nodes[id].inputs.len()).filter(move |&input| !is_ignored(&nodes[id], input));
            used.filter_map(move |input| Some((input, nodes[id].input(input)?)))
        };
        for id in 0..nodes.len() {
            for (input, value) in inputs_of(id) {
                if let Edge::Found(mark) = judge(id, input) {
                    ends.push((value, mark));
                }
            }
        }
        let (mut marks, mut is_visited) = (vec![None; self.makers.len()], vec![false; nodes.len()]);
        while let Some((value, mark)) = ends.pop() {
            if marks[value].is_some() {
                continue;
            }
            marks[value] = Some(mark);
            for &id in &self.makers[value] {
                if !std::mem::replace(&mut is_visited[id], true) {
                    let passing =
                        inputs_of(id).filter(|&(input, _)| matches!(judge(id, input), Edge::Passes));
                    ends.extend(passing.map(|(_, value)| (value, mark)));
                }
            }
        }
        marks
    }

    /// The same, where it only matters whether a value leads to anything.
    pub fn reaches(&self, ends: &[ValueId], judge: impl Fn(NodeId, usize) -> Edge<()>) -> Vec<bool> {
        let marks = self.marks(ends.iter().map(|&value| (value, ())).collect(), judge);
        marks.iter().map(Option::is_some).collect()
    }
}
