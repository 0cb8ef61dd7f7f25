//! Opens an ONNX file: scans it, decodes what is left, and lists its tensors.

use super::graph::{Graph, Listed};
use super::label::identify;
use super::proto::{ModelProto, OperatorSetIdProto, StringStringEntryProto, ValueInfoProto};
use super::quant::{self, Finding, Reading};
use super::tensor::external::stated_sizes;
use super::usage;
use super::wire::open::{mistaken_format, scan};
use super::wire::schema::Message;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::error::{Code, Result};
use crate::base::host::File;
use crate::base::shape::TensorType;
use crate::base::task::Task;
use crate::base::text::{ByName, hash, lossy, mix};
use crate::catalog::entry::{Entry, Place, Quantized, STORED_HINT};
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
    let sizes = stated_sizes(&header.metadata.properties);
    let mut paths: Vec<u64> = Vec::new();
    for scope in &graph.scopes {
        paths.push(paths.get(scope.parent).map_or(0, |&parent| mix(parent, hash(scope.label.as_bytes()))));
    }
    let (mut writer, mut listed_nodes) = (CatalogWriter::default(), vec![None; graph.nodes.len()]);
    for (id, (tensor, finding)) in graph.tensors.iter().zip(findings).enumerate() {
        let consumers = graph.direct_uses(tensor.value).map(|(node, input)| {
            let listed = listed_nodes[node].get_or_insert_with(|| {
                let proto = graph.nodes[node].proto;
                header.nodes.push((lossy(proto.name()), lossy(proto.op_type())));
                header.nodes.len() - 1
            });
            (*listed, input)
        });
        let mut entry = entry_of(tensor, consumers.collect_vec(), finding);
        entry.info.role = roles[id];
        (entry.info.label, entry.clues) = identify(&graph, id, roles[id]);
        entry.clues.scope = paths[entry.info.scope];
        if let Some(storage) = &mut entry.storage
            && let Place::SideFile { location, file_size, .. } = &mut storage.values.place
        {
            *file_size = sizes.get(location.as_bytes()).copied().flatten();
        }
        if writer.push(&entry) {
            task.pause().await?;
        }
    }
    writer.finish(task.host(), Header { scopes: graph.scopes, ..header })
}

fn header_of(model: &ModelProto, graph: &Graph) -> Header {
    let main = model.graph.as_ref();
    let mut has_initializer = ByName::default();
    for input in main.iter().flat_map(|main| &main.input) {
        has_initializer.get_or_insert(lossy(input.name()).as_bytes(), || false);
    }
    for Listed { declared, scope, origin, .. } in &graph.tensors {
        if (*scope, *origin) == (0, TensorOrigin::Initializer)
            && let Some(found) = has_initializer.get_mut(declared.name.as_bytes())
        {
            *found = true;
        }
    }
    let port = |info: &ValueInfoProto| {
        let name = lossy(info.name());
        let r#type = info.tensor_type().and_then(|tensor| TensorType::from_proto(tensor).ok());
        Port { has_initializer: has_initializer.get(name.as_bytes()) == Some(&true), name, r#type }
    };
    let ports = |infos: &[ValueInfoProto]| infos.iter().map(port).collect_vec();
    let (inputs, outputs) = main.map(|main| (ports(&main.input), ports(&main.output))).unwrap_or_default();
    let opset = |id: &OperatorSetIdProto| Opset { domain: lossy(id.domain()), version: id.version() };
    let property =
        |pair: &StringStringEntryProto| Property { key: lossy(pair.key()), value: lossy(pair.value()) };
    let metadata = Metadata {
        ir_version: model.ir_version(),
        producer: lossy(model.producer_name()),
        producer_version: lossy(model.producer_version()),
        opsets: model.opset_import.iter().map(opset).collect_vec(),
        properties: model.metadata_props.iter().map(property).collect_vec(),
        operators: graph.operators(),
        ..Metadata::default()
    };
    Header { metadata, inputs, outputs, ..Header::default() }
}

fn entry_of(tensor: &Listed, consumers: Vec<(usize, usize)>, finding: Finding) -> Entry {
    let &Listed { ref declared, origin, scope, .. } = tensor;
    let ((dtype, shape), name, nnz) = (declared.claimed(), declared.name.clone(), declared.nnz);
    let shape = dims::to_stored(&shape);
    let info = TensorInfo { name, dtype, shape, nnz, origin, scope, consumers, ..TensorInfo::default() };
    let mut entry = Entry { info, ..Entry::default() };
    let info = &mut entry.info;
    match finding {
        Finding::Quantized(reading) => {
            let Reading { weight, shape, description, checks, .. } = *reading;
            (info.logical_shape, info.quantization) = (Some(shape), Some(Box::new(description)));
            entry.quantized = Some(Box::new(Quantized { weight, checks }));
        }
        Finding::Unresolved(error) => {
            info.unresolved = Some(error.message.clone());
            info.problem = (error.code == Code::InvalidQuantization).then(|| error.hint(STORED_HINT));
        }
        Finding::Plain => {}
    }
    match declared.body.clone() {
        Ok(body) => {
            info.byte_length = body.byte_length();
            entry.storage = Some(body.into_storage(true));
            let location = entry.parts().find_map(|part| part.location()).map(String::from);
            entry.info.location = location;
        }
        Err(error) => info.problem = Some(error),
    }
    entry
}
