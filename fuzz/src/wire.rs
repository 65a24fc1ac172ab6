//! Changes a protobuf message so that it stays one. Most changes of raw bytes only break a length.

use fastrand::Rng;
use prost::encoding::{self, WireType};

const INTEGERS: &[i64] = &[
    0,
    1,
    2,
    3,
    4,
    5,
    7,
    9,
    11,
    13,
    16,
    18,
    23,
    64,
    255,
    4096,
    100_000,
    1 << 31,
    1 << 40,
    1 << 62,
    i64::MAX,
    -1,
    -2,
    -3,
    -9,
    i64::MIN,
];
const FLOATS: &[f32] = &[0.0, -1.0, 0.5, 1e-30, 1e9, 1e30, f32::INFINITY, f32::NAN];

/// A message whose schema is not known.
#[derive(Clone)]
pub struct Fields(Vec<(u32, Value)>);

#[derive(Clone)]
enum Value {
    Varint(u64),
    Fixed(WireType, Vec<u8>),
    Bytes(Vec<u8>),
    /// Any bytes that read as a message.
    Message(Fields),
}

/// The numbers of a field and of the two around it, which stand in for its type.
type Kind = [u32; 3];

/// The positions that lead to a field.
type Place = Vec<usize>;

impl Fields {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        Self::decode_to(32, bytes)
    }

    fn decode_to(depth: usize, mut bytes: &[u8]) -> Option<Self> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (number, wire) = encoding::decode_key(&mut bytes).ok()?;
            let value = match wire {
                WireType::Varint => Value::Varint(encoding::decode_varint(&mut bytes).ok()?),
                WireType::ThirtyTwoBit => Value::Fixed(wire, bytes.split_off(..4)?.to_vec()),
                WireType::SixtyFourBit => Value::Fixed(wire, bytes.split_off(..8)?.to_vec()),
                WireType::LengthDelimited => {
                    let length = encoding::decode_varint(&mut bytes).ok()?;
                    let inner = bytes.split_off(..length as usize)?;
                    let is_text = inner.iter().all(u8::is_ascii_graphic);
                    let message =
                        (depth > 0 && !is_text).then(|| Self::decode_to(depth - 1, inner));
                    message.flatten().map_or_else(|| Value::Bytes(inner.to_vec()), Value::Message)
                }
                WireType::StartGroup | WireType::EndGroup => return None,
            };
            fields.push((number, value));
        }
        Some(Self(fields))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (number, value) in &self.0 {
            match value {
                Value::Varint(value) => encoding::uint64::encode(*number, value, &mut out),
                Value::Fixed(wire, bytes) => {
                    encoding::encode_key(*number, *wire, &mut out);
                    out.extend(bytes);
                }
                Value::Bytes(bytes) => encoding::bytes::encode(*number, bytes, &mut out),
                Value::Message(it) => encoding::bytes::encode(*number, &it.encode(), &mut out),
            }
        }
        out
    }

    fn all(&self, outer: Kind, place: &[usize]) -> Vec<(Kind, Place, &Value)> {
        let mut all = Vec::new();
        for (position, (number, value)) in self.0.iter().enumerate() {
            let (kind, place) = ([outer[1], outer[2], *number], [place, &[position]].concat());
            if let Value::Message(inner) = value {
                all.extend(inner.all(kind, &place));
            }
            all.push((kind, place, value));
        }
        all
    }

    /// Any field. Each kind is as likely, or names would crowd out the few numbers.
    fn choose(&self, rng: &mut Rng) -> Option<(Kind, Place)> {
        let all = self.all([0; 3], &[]);
        let mut kinds: Vec<_> = all.iter().map(|it| it.0).collect();
        kinds.sort_unstable();
        kinds.dedup();
        let kind = rng.choice(kinds)?;
        let places: Vec<_> = all.into_iter().filter(|it| it.0 == kind).map(|it| it.1).collect();
        Some((kind, rng.choice(places)?))
    }

    /// The fields among which `place` is, and its position there.
    fn around(&mut self, place: &[usize]) -> (&mut Vec<(u32, Value)>, usize) {
        match *place {
            [last] => (&mut self.0, last),
            _ => match &mut self.0[place[0]].1 {
                Value::Message(inner) => inner.around(&place[1..]),
                _ => unreachable!("a place leads through messages"),
            },
        }
    }
}

/// Drops, repeats or changes one field.
pub fn mutate(message: &mut Fields, rng: &mut Rng) {
    if rng.u8(..4) == 0 {
        return graft(message, &message.clone(), rng);
    }
    let Some((_, place)) = message.choose(rng) else { return };
    let (fields, position) = message.around(&place);
    let integer = INTEGERS[rng.usize(..INTEGERS.len())];
    let float = FLOATS[rng.usize(..FLOATS.len())].to_le_bytes();
    match (rng.u8(..6), &mut fields[position].1) {
        (0, _) => drop(fields.remove(position)),
        (1, _) => fields.insert(position, fields[position].clone()),
        (2, Value::Varint(value)) => *value = rng.u64(..30),
        (_, Value::Varint(value)) => *value = integer.cast_unsigned(),
        (_, Value::Fixed(_, bytes)) => bytes[..4].copy_from_slice(&float),
        (2, Value::Bytes(bytes)) => bytes.clear(),
        (3, Value::Bytes(bytes)) => overwrite(bytes, &float, rng),
        (_, Value::Bytes(bytes)) => overwrite(bytes, &integer.to_le_bytes(), rng),
        (_, Value::Message(inner)) => mutate(inner, rng),
    }
}

/// Puts a field of `donor` in the place of one of the same kind, or beside it.
pub fn graft(message: &mut Fields, donor: &Fields, rng: &mut Rng) {
    let Some((kind, place)) = message.choose(rng) else { return };
    let alike: Vec<_> = donor.all([0; 3], &[]).into_iter().filter(|it| it.0 == kind).collect();
    let Some((.., value)) = rng.choice(alike) else { return };
    let (fields, position) = message.around(&place);
    fields.splice(position..position + rng.usize(..2), [(kind[2], value.clone())]);
}

/// Replaces one element of a tensor's data.
fn overwrite(bytes: &mut [u8], element: &[u8], rng: &mut Rng) {
    if let Some(slot) = rng.choice(bytes.chunks_exact_mut(element.len())) {
        slot.copy_from_slice(element);
    }
}
