//! A framework keeps the gates of an LSTM or GRU in one order, and ONNX in another. Each gate is a pair of its own.

use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::{find_last, hash, mix};
use crate::catalog::clues::Usage;
use crate::compare::MatchedBy;
use crate::compare::fingerprint::{Probe, Wanted, probe};
use crate::compare::groups::{Groups, sort};
use crate::compare::nearest::close_pairs;
use crate::compare::pairing::{Match, Orientation};
use crate::compare::piece::{Cut, Piece};
use crate::compare::profile::{Profile, Profiles};
use crate::compare::sides::{Side, Sides};
use crate::load::values::Loader;

/// Where ONNX puts each of a framework's gates. Its LSTM has i, o, f, c for i, f, c, o. Its GRU has z, r, h, as
/// Keras does, for PyTorch's r, z, h.
const LSTM_ORDER: &[u64] = &[0, 2, 3, 1];
const PYTORCH_GRU_ORDER: &[u64] = &[1, 0, 2];
const KERAS_GRU_ORDER: &[u64] = &[0, 1, 2];

/// The gates of one matrix or bias, which lie one after the other.
#[derive(Clone, Copy)]
struct Gates {
    tensor: usize,
    first: Cut,
}

impl Gates {
    fn piece(self, gate: u64) -> Piece {
        Piece {
            tensor: self.tensor,
            cut: Some(Cut { start: self.first.start + gate * self.first.length, ..self.first }),
        }
    }
}

/// One direction of one layer.
struct Cell {
    /// The matrices for the input and for the state, and then their biases.
    parts: [Option<Gates>; 4],
    /// The place of each gate, in ONNX's order.
    order: &'static [u64],
    /// Whether its matrices are `[in, gates]`.
    is_transposed: bool,
    /// The same for two cells that fit each other.
    size: u64,
}

const INPUT: usize = 0;
const STATE: usize = 1;

/// `None` if the tensor is too short for them.
fn gates_of(tensors: &[Profile], tensor: usize, first: Cut, count: u64) -> Option<Gates> {
    let shape = &tensors[tensor].shape;
    let fits = shape.get(first.axis).is_some_and(|&size| first.start + count * first.length <= size)
        && first.matrix.is_none_or(|matrix| matrix < shape[0]);
    (fits && tensors[tensor].count() > 0).then_some(Gates { tensor, first })
}

impl Cell {
    fn new(
        tensors: &[Profile],
        parts: [Option<Gates>; 4],
        order: &'static [u64],
        is_transposed: bool,
    ) -> Option<Self> {
        let count = |part: usize| Some(parts[part]?.piece(0).count(tensors));
        Some(Self {
            parts,
            order,
            is_transposed,
            size: mix(mix(count(INPUT)?, count(STATE)?), order.len() as u64),
        })
    }
}

/// The hidden size and the number of gates, from the last two axes of the matrix for the state.
fn hidden_size(state: &Profile, is_transposed: bool) -> Option<(u64, u64)> {
    let &[.., rows, columns] = &state.shape[..] else { return None };
    let (all, hidden) = if is_transposed { (columns, rows) } else { (rows, columns) };
    [3, 4]
        .into_iter()
        .find(|&gates| state.count() > 0 && hidden.checked_mul(gates) == Some(all))
        .map(|gates| (hidden, gates))
}

/// In the order of their nodes and directions.
fn cells_of_graph(tensors: &[Profile]) -> Vec<Cell> {
    let (mut inputs, mut states, mut cells) = (Groups::default(), Vec::new(), Vec::new());
    for (id, tensor) in tensors.iter().enumerate() {
        if let Some(consumer) =
            tensor.clues.consumer.filter(|consumer| matches!(consumer.usage, Usage::Lstm | Usage::Gru))
        {
            inputs.add(mix(tensor.layer(), consumer.input as u64), id);
            states.extend((consumer.input == 2 && matches!(tensor.shape[..], [1 | 2, _, _])).then_some(id));
        }
    }
    sort(&mut states, &|a, b| tensors[a].layer().cmp(&tensors[b].layer()));
    for state in states.into_iter().map(|id| &tensors[id]) {
        let is_transposed = state.clues.consumer.is_some_and(|consumer| consumer.is_transposed);
        let Some((length, count)) = hidden_size(state, is_transposed) else { continue };
        for direction in 0..state.shape[0] {
            let part = |input: u64, axis: usize, start: u64| {
                let &[id] = inputs.get(mix(state.layer(), input)) else { return None };
                gates_of(tensors, id, Cut { axis, start, length, matrix: Some(direction) }, count)
            };
            let axis = 1 + usize::from(is_transposed);
            let parts = [part(1, axis, 0), part(2, axis, 0), part(3, 1, 0), part(3, 1, count * length)];
            cells.extend(Cell::new(tensors, parts, &[0, 1, 2, 3][..count as usize], is_transposed));
        }
    }
    cells
}

fn cells_of_checkpoint(tensors: &[Profile]) -> Vec<Cell> {
    let names =
        Groups::of(tensors, |_, tensor| tensor.usage().is_none().then(|| hash(tensor.label.as_bytes())));
    let cell = |state: &Profile| {
        let own = ["weight_hh", "recurrent_kernel"]
            .into_iter()
            .find(|word| state.path().leaf().starts_with(word))?;
        let is_keras = own == "recurrent_kernel";
        let (length, count) = hidden_size(state, is_keras)?;
        let at = find_last(&state.label, own)?;
        let part = |word: &str, axis: usize, matrix: Option<u64>| {
            let name = [&state.label[..at], word, &state.label[at + own.len()..]].concat();
            let &[id] = names.get(hash(name.as_bytes())) else { return None };
            gates_of(tensors, id, Cut { axis, start: 0, length, matrix }, count)
        };
        let (parts, gru_order) = if is_keras {
            // A GRU has two rows of biases.
            let input_bias = part("bias", 1, Some(0)).or_else(|| part("bias", 0, None));
            (
                [part("kernel", 1, None), part(own, 1, None), input_bias, part("bias", 1, Some(1))],
                KERAS_GRU_ORDER,
            )
        } else {
            (["weight_ih", own, "bias_ih", "bias_hh"].map(|word| part(word, 0, None)), PYTORCH_GRU_ORDER)
        };
        Cell::new(tensors, parts, if count == 4 { LSTM_ORDER } else { gru_order }, is_keras)
    };
    tensors.iter().filter_map(cell).collect_vec()
}

/// For each cell of the checkpoint, that of the graph which has any of its gates, in any place.
async fn by_values(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    cells: &Sides<Vec<Cell>>,
    side: Side,
) -> Result<Vec<Option<usize>>> {
    let (mut probes, mut owners) = (Sides::<Vec<Probe>>::default(), Sides::<Vec<usize>>::default());
    for side in Side::BOTH {
        for (index, cell) in cells[side].iter().enumerate() {
            let Some(state) = cell.parts[STATE] else { continue };
            let cuts = cell.order.iter().map(|&gate| state.piece(gate).cut).collect_vec();
            let wanted = Wanted { tensor: state.tensor, conversion: None, cuts: &cuts };
            probes[side].extend(probe(task, &mut loaders[side], &[wanted]).await?);
            owners[side].resize(probes[side].len(), index);
        }
    }
    let (mut partners, mut is_taken) =
        (vec![None; cells[side].len()], vec![false; cells[side.other()].len()]);
    for edge in close_pairs(task, &probes).await? {
        let (mine, theirs) =
            (owners[side][edge.probes[side]], owners[side.other()][edge.probes[side.other()]]);
        if partners[mine].is_none()
            && !is_taken[theirs]
            && cells[side][mine].size == cells[side.other()][theirs].size
        {
            (partners[mine], is_taken[theirs]) = (Some(theirs), true);
        }
    }
    // Ruined cells resemble nothing, and are known by their sizes.
    let left = Sides {
        reference: Groups::of(&cells[side], |index, cell| partners[index].is_none().then_some(cell.size)),
        candidate: Groups::of(&cells[side.other()], |index, cell| (!is_taken[index]).then_some(cell.size)),
    };
    for group in left.shared().filter(|group| group.reference.len() == group.candidate.len()) {
        for (&mine, &theirs) in group.reference.iter().zip(group.candidate) {
            partners[mine] = Some(theirs);
        }
    }
    Ok(partners)
}

/// Pairs the gates of a checkpoint on `side` with those of a graph on the other.
pub async fn match_gates(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    side: Side,
) -> Result<Vec<Match>> {
    let (of_graph, mut matches) = (cells_of_graph(&profiles[side.other()]), Vec::new());
    if of_graph.is_empty() {
        return Ok(matches);
    }
    let cells = Sides::with(side, cells_of_checkpoint(&profiles[side]), of_graph);
    let partners = by_values(task, loaders, &cells, side).await?;
    let state =
        |index: usize| &profiles[side][cells[side][index].parts[STATE].map_or(0, |gates| gates.tensor)];
    let modules =
        Groups::of(&cells[side], |index, cell| partners[index].map(|_| mix(state(index).layer(), cell.size)));
    for module in modules.all() {
        // Within a module, layers and directions keep their order, whatever the values say.
        let (mut mine, mut theirs) =
            (module.to_vec(), module.iter().filter_map(|&index| partners[index]).collect_vec());
        let place = |index: usize| {
            let label = &state(index).label;
            (label.strip_suffix("_reverse").unwrap_or(label).len(), label)
        };
        sort(&mut mine, &|a, b| place(a).cmp(&place(b)));
        sort(&mut theirs, &|a, b| a.cmp(&b));
        for (mine, theirs) in mine.into_iter().zip(theirs) {
            let (mine, theirs) = (&cells[side][mine], &cells[side.other()][theirs]);
            for (own, other) in
                mine.parts.into_iter().zip(theirs.parts).filter_map(|(own, other)| own.zip(other))
            {
                for (gate, &place) in (0..).zip(mine.order) {
                    let pieces = Sides::with(side, own.piece(gate), other.piece(place));
                    let Some(mut found) = Match::new(profiles, pieces, MatchedBy::Graph) else { continue };
                    if found.orientation == Orientation::Open {
                        found.orientation = Orientation::known(mine.is_transposed != theirs.is_transposed);
                    }
                    matches.push(Match { conversion: Some("gates put in ONNX's order"), ..found });
                }
            }
        }
    }
    Ok(matches)
}
