//! Opens an ONNX file: scans it, decodes what is left, and lists its tensors.

use super::graph::{Graph, Listed};
use super::label::identify;
use super::proto::{ModelProto, ValueInfoProto, type_proto};
use super::quant::{self, Finding};
use super::tensor::external::StatedSizes;
use super::tensor::standalone::Declared;
use super::usage;
use super::wire::open::{mistaken_format, scan};
use super::wire::schema::Message;
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::error::{Code, Result};
use crate::base::host::File;
use crate::base::shape::TensorType;
use crate::base::task::Task;
use crate::base::text::{Interner, hash, lossy, mix};
use crate::catalog::entry::{Entry, Quantized, STORED_HINT};
use crate::catalog::header::{Header, Metadata, Opset, Port, Property};
use crate::catalog::info::{TensorInfo, TensorOrigin};
use crate::catalog::{CatalogWriter, Opened};

/// The share of opening that the scan takes. The caller can give up between the stages after it.
const SCAN_SHARE: f32 = 0.99;

pub async fn open(task: Task<'_>, file: File) -> Result<Opened> {
    let mut scanned = scan(task.part(0.0, SCAN_SHARE), Message::Model, file).await?;
    let task = task.part(SCAN_SHARE, 1.0);
    let mut model: ModelProto;
    let (graph, mut header) = if scanned.kind == Message::Model {
        model = scanned.skeleton.decode()?;
        task.pause().await?;
        let initializers = model.graph.as_mut().map(|main| std::mem::take(&mut main.initializer));
        let graph = Graph::of_model(&model, initializers.unwrap_or_default(), &scanned.skeleton.fragments);
        let graph = graph.map_err(|error| {
            mistaken_format(&scanned.head).filter(|_| model.graph.is_none()).unwrap_or(error)
        })?;
        let header = header_of(&model, &graph);
        (graph, header)
    } else {
        (Graph::of_standalone(scanned)?, Header::default())
    };
    task.pause().await?;
    let findings = quant::find(&graph);
    task.pause().await?;
    let roles = usage::roles(&graph, &findings);
    let sizes = StatedSizes::of(&header.metadata.properties);
    let mut paths: Vec<u64> = Vec::new();
    for scope in &graph.scopes {
        paths.push(paths.get(scope.parent).map_or(0, |&parent| mix(parent, hash(scope.label.as_bytes()))));
    }
    let (mut writer, mut node_places) = (CatalogWriter::default(), vec![None; graph.nodes.len()]);
    for (id, (tensor, finding)) in graph.tensors.iter().zip(findings).enumerate() {
        let consumers = graph.direct_uses(tensor.value).map(|(node, input)| {
            let place = node_places[node].get_or_insert_with(|| {
                let proto = graph.nodes[node].proto;
                header.nodes.push((lossy(proto.name()), lossy(proto.op_type())));
                header.nodes.len() - 1
            });
            (*place, input)
        });
        let mut entry = entry_of(tensor, consumers.collect_vec(), finding);
        entry.info.role = roles[id];
        (entry.info.label, entry.clues) = identify(&graph, id, roles[id]);
        entry.clues.scope = paths[entry.info.scope];
        entry.storage.iter_mut().for_each(|storage| sizes.apply(&mut storage.values));
        if writer.push(&entry) {
            task.pause().await?;
        }
    }
    writer.finish(task.host(), Header { scopes: graph.scopes, ..header })
}

fn header_of(model: &ModelProto, graph: &Graph) -> Header {
    let main = model.graph.as_ref();
    let (mut names, mut has_initializer) = (Interner::default(), Vec::new());
    for input in main.iter().flat_map(|main| &main.input) {
        names.id(lossy(input.name()).as_bytes());
        has_initializer.push(false);
    }
    for tensor in
        graph.tensors.iter().filter(|tensor| tensor.scope == 0 && tensor.origin == TensorOrigin::Initializer)
    {
        if let Some(input) = names.get(tensor.declared.name.as_bytes()) {
            has_initializer[input] = true;
        }
    }
    let port = |info: &ValueInfoProto| {
        let name = lossy(info.name());
        let r#type = match info.r#type.as_ref().and_then(|kind| kind.value.as_ref()) {
            Some(type_proto::Value::TensorType(tensor)) => TensorType::from_proto(tensor).ok(),
            _ => None,
        };
        Port {
            has_initializer: names.get(name.as_bytes()).is_some_and(|input| has_initializer[input]),
            name,
            r#type,
        }
    };
    let ports = |infos: &[ValueInfoProto]| infos.iter().map(port).collect_vec();
    let (inputs, outputs) = main.map(|main| (ports(&main.input), ports(&main.output))).unwrap_or_default();
    let opsets = model
        .opset_import
        .iter()
        .map(|opset| Opset { domain: lossy(opset.domain()), version: opset.version() });
    let properties = model
        .metadata_props
        .iter()
        .map(|entry| Property { key: lossy(entry.key()), value: lossy(entry.value()) });
    let metadata = Metadata {
        ir_version: model.ir_version(),
        producer: lossy(model.producer_name()),
        producer_version: lossy(model.producer_version()),
        opsets: opsets.collect_vec(),
        properties: properties.collect_vec(),
        operators: graph.operators(),
        ..Metadata::default()
    };
    Header { metadata, inputs, outputs, ..Header::default() }
}

fn entry_of(tensor: &Listed, consumers: Vec<(usize, usize)>, finding: Finding) -> Entry {
    let &Listed { ref declared, origin, scope, .. } = tensor;
    let Declared { name, data_type, dims, nnz, body } = declared.clone();
    let info = TensorInfo { name, shape: dims, nnz, origin, scope, consumers, ..TensorInfo::default() };
    let mut entry = Entry { info, ..Entry::default() };
    let info = &mut entry.info;
    match finding {
        Finding::Quantized(quantization) => {
            let reading = quantization.reading;
            (info.logical_shape, info.quantization) =
                (Some(reading.shape), Some(Box::new(reading.description)));
            entry.quantized =
                Some(Box::new(Quantized { weight: reading.weight, checks: quantization.checks }));
        }
        Finding::Unresolved(error) => {
            info.unresolved = Some(error.message.clone());
            info.problem = (error.code == Code::InvalidQuantization).then(|| error.hint(STORED_HINT));
        }
        Finding::Plain => {}
    }
    match body {
        Ok(body) => {
            (info.dtype, info.byte_length) = (Some(body.values().dtype), body.byte_length());
            info.shape = body.shape().iter().map(|&size| size as i64).collect_vec();
            entry.storage = Some(body.into_storage(true));
            let location = entry.parts().find_map(|part| part.location()).map(String::from);
            entry.info.location = location;
        }
        Err(error) => (info.dtype, info.problem) = (DType::from_id(data_type).ok(), Some(error)),
    }
    entry
}
