//! All that is known of a model once it is open, as plain data. The core keeps none of it.

use super::pairing::Roster;
use super::storage::{Storage, numbers, seal};
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::base::job::{Host, Job, Needs, Progress};
use crate::base::text::{Interner, lossy};
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, Listed, Scope, TensorOrigin};
use crate::formats::onnx::label::label;
use crate::formats::onnx::proto::{ModelProto, ValueInfoProto, type_proto};
use crate::formats::onnx::quant::{self, Description, Finding, Quantization};
use crate::formats::onnx::shape::wire::TensorType;
use crate::formats::onnx::usage::{self, Role};
use crate::formats::onnx::wire::open::{Scan, Scanned, mistaken_format};
use crate::formats::onnx::wire::schema::Message;
use serde::Serialize;
use serde_bytes::ByteBuf;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalog {
    pub ir_version: f64,
    pub producer: String,
    pub producer_version: String,
    pub opsets: Vec<(String, f64)>,
    pub properties: Vec<(String, String)>,
    pub operators: Vec<(String, String, u32)>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub scopes: Vec<Scope>,
    /// The name and operator of each node that takes a tensor.
    pub consumers: Vec<(String, String)>,
    pub tensors: Vec<Entry>,
    /// A sealed [`Roster`], for pairing.
    pub roster: ByteBuf,
}

/// An input or output of the main graph.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    pub name: String,
    /// `None` for anything but a dense tensor of a known type.
    pub r#type: Option<TensorType>,
    pub has_initializer: bool,
}

#[derive(Serialize)]
pub struct Entry {
    pub name: String,
    pub origin: TensorOrigin,
    pub scope: usize,
    pub role: Role,
    /// Absent where it is the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unresolved: Option<String>,
    /// Pairs of an index into [`Catalog::consumers`] and that node's input.
    pub uses: Vec<u32>,
    /// Exactly one of these two is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<Box<Broken>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantized: Option<Box<Quantized>>,
    /// Why the real values cannot be had, though the stored ones can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreal: Option<Error>,
}

/// What a broken tensor claims to be.
#[derive(Serialize)]
pub struct Broken {
    pub error: Error,
    pub dtype: Option<DType>,
    pub shape: Vec<f64>,
    pub nnz: Option<f64>,
}

/// A sealed [`Weight`], and the slots that it reads.
#[derive(Serialize)]
pub struct Recipe {
    pub weight: ByteBuf,
    pub slots: Vec<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quantized {
    pub description: Description,
    pub shape: Vec<f64>,
    pub recipe: Recipe,
    /// Whether decoding can still find the parameters wrong, which any one row will show.
    pub is_indexed: bool,
    pub doubts: Vec<Doubt>,
}

/// Two consumers' parameters, which must be equal in value for the weight to have real values.
#[derive(Serialize)]
pub struct Doubt {
    pub sides: [Recipe; 2],
    pub count: f64,
    pub error: Error,
}

impl From<Weight> for Recipe {
    fn from(mut weight: Weight) -> Self {
        let mut slots = Vec::new();
        weight.visit_slots(&mut |slot| slots.push(*slot));
        Self { weight: seal(&weight), slots }
    }
}

impl From<Quantization> for Quantized {
    fn from(Quantization { found, doubts }: Quantization) -> Self {
        let doubts = doubts.into_iter().map(|doubt| Doubt {
            sides: doubt.sides.map(Recipe::from),
            count: doubt.count as f64,
            error: doubt.error,
        });
        Self {
            description: found.description,
            shape: numbers(&found.shape),
            is_indexed: found.weight.groups.is_some(),
            recipe: found.weight.into(),
            doubts: doubts.collect(),
        }
    }
}

impl Catalog {
    fn of_model(model: &ModelProto, scanned: &Scanned) -> Result<Self> {
        let graph = Graph::of_model(model, &scanned.skeleton.fragments);
        let graph = graph.map_err(|error| {
            mistaken_format(&scanned.head).filter(|_| model.graph.is_none()).unwrap_or(error)
        })?;

        let mut initializers = Interner::default();
        for tensor in graph
            .tensors
            .iter()
            .filter(|tensor| tensor.scope == 0 && tensor.origin == TensorOrigin::Initializer)
        {
            initializers.insert(tensor.declared.name.as_bytes());
        }
        let ports =
            |infos: &[ValueInfoProto]| infos.iter().map(|info| Port::new(info, &initializers)).collect();
        let (inputs, outputs) =
            model.graph.as_ref().map(|main| (ports(&main.input), ports(&main.output))).unwrap_or_default();
        Ok(Self {
            ir_version: model.ir_version() as f64,
            producer: lossy(model.producer_name()),
            producer_version: lossy(model.producer_version()),
            opsets: model
                .opset_import
                .iter()
                .map(|opset| (lossy(opset.domain()), opset.version() as f64))
                .collect(),
            properties: model
                .metadata_props
                .iter()
                .map(|entry| (lossy(entry.key()), lossy(entry.value())))
                .collect(),
            inputs,
            outputs,
            ..Self::of_graph(graph)
        })
    }

    fn of_graph(mut graph: Graph) -> Self {
        let findings = quant::find(&graph);
        let mut catalog = Self { roster: seal(&Roster::new(&graph, &findings)), ..Self::default() };
        catalog.operators = graph.operators();
        let roles = usage::roles(&graph, &findings);
        let labels: Vec<_> = roles.iter().enumerate().map(|(id, &role)| label(&graph, id, role)).collect();
        let mut consumer_of_node = vec![None; graph.nodes.len()];
        let tensors = std::mem::take(&mut graph.tensors).into_iter().zip(findings);
        for ((tensor, finding), (role, label)) in tensors.zip(roles.into_iter().zip(labels)) {
            let mut uses = Vec::new();
            for (node, input) in graph.direct_uses(tensor.value) {
                let consumer = consumer_of_node[node].get_or_insert_with(|| {
                    let proto = graph.nodes[node].proto;
                    catalog.consumers.push((lossy(proto.name()), lossy(proto.op_type())));
                    catalog.consumers.len() as u32 - 1
                });
                uses.extend([*consumer, input as u32]);
            }
            catalog.tensors.push(Entry::new(tensor, uses, finding, role, label));
        }
        Self { scopes: graph.scopes, ..catalog }
    }
}

impl Port {
    fn new(info: &ValueInfoProto, initializers: &Interner) -> Self {
        let name = lossy(info.name());
        let r#type = match info.r#type.as_ref().and_then(|kind| kind.value.as_ref()) {
            Some(type_proto::Value::TensorType(tensor)) => TensorType::from_proto(tensor).ok(),
            _ => None,
        };
        Self { has_initializer: initializers.get(name.as_bytes()).is_some(), name, r#type }
    }
}

impl Entry {
    fn new(
        Listed { declared, origin, scope, .. }: Listed,
        uses: Vec<u32>,
        finding: Finding,
        role: Role,
        label: Option<String>,
    ) -> Self {
        let (storage, broken) = match declared.body {
            Ok(body) => (Some(body.into()), None),
            Err(error) => {
                let (dtype, nnz) =
                    (DType::from_id(declared.data_type).ok(), declared.nnz.map(|nnz| nnz as f64));
                (
                    None,
                    Some(Box::new(Broken {
                        error,
                        dtype,
                        shape: declared.dims.iter().map(|&size| size as f64).collect(),
                        nnz,
                    })),
                )
            }
        };
        let unresolved = finding.unresolved().map(String::from);
        let (quantized, unreal) = match finding {
            Finding::Quantized(quantization) => (Some(Box::new((*quantization).into())), None),
            Finding::Refused(error) => (None, Some(error)),
            Finding::Plain | Finding::Unresolved(_) => (None, None),
        };
        Self {
            name: declared.name,
            origin,
            scope,
            role,
            label,
            unresolved,
            uses,
            storage,
            broken,
            quantized,
            unreal,
        }
    }
}

/// Scans the file in slot 0 and catalogs it. Each stage takes a step of its own, so that a caller
/// can give up between them.
pub struct Open {
    stage: Stage,
    size: u64,
}

enum Stage {
    Scanning(Box<Scan>),
    Scanned(Scanned),
    Decoded(Scanned, Box<ModelProto>),
    Done(Box<Catalog>),
}

/// The stages behind the scan.
const LATER_STAGES: u64 = 3;

impl Open {
    pub fn new(size: u64) -> Self {
        Self { stage: Stage::Scanning(Box::new(Scan::new(Message::Model, size))), size }
    }
}

impl Job for Open {
    type Output = Catalog;

    fn plan(&self, needs: &mut Needs) {
        if let Stage::Scanning(scan) = &self.stage {
            scan.plan(needs);
        }
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let total = self.size + LATER_STAGES;
        if let Stage::Scanning(scan) = &mut self.stage {
            let progress = scan.step(host)?;
            if !progress.is_finished() {
                return Ok(Progress { total, ..progress });
            }
        }
        let left;
        (self.stage, left) = match std::mem::replace(&mut self.stage, Stage::Done(Box::default())) {
            Stage::Scanning(scan) => (Stage::Scanned(scan.finish(host)?), 2),
            Stage::Scanned(mut scanned) if scanned.kind == Message::Model => {
                let model = scanned.skeleton.decode()?;
                (Stage::Decoded(scanned, model), 1)
            }
            Stage::Scanned(lone) => {
                (Stage::Done(Box::new(Catalog::of_graph(Graph::of_standalone(lone)?))), 0)
            }
            Stage::Decoded(scanned, model) => {
                (Stage::Done(Box::new(Catalog::of_model(&model, &scanned)?)), 0)
            }
            done @ Stage::Done(_) => (done, 0),
        };
        Ok(Progress { done: total - left, total })
    }

    fn finish(self, _: &dyn Host) -> Result<Catalog> {
        Ok(if let Stage::Done(catalog) = self.stage { *catalog } else { Catalog::default() })
    }
}
