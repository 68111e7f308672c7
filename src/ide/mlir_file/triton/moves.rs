//! Words for what a conversion, or an access to shared memory, costs.

use crate::affine::counted;
use crate::gpu::triton::{Movement, SharedAccess};
use crate::ide::InlayHint;
use crate::ide::markdown::prose;
use crate::semantics::mlir_file::triton::{Move, move_of};
use crate::syntax::mlir_file::{Body, OpRef};

pub(super) fn describe(body: &Body, op: OpRef) -> Option<String> {
    Some(match move_of(body, op)? {
        Move::Conversion(movement) => {
            let (place, reason) = conversion(movement);
            format!("**{}{}.** {reason}", place[..1].to_uppercase(), &place[1..])
        }
        Move::Shared(access @ SharedAccess { .. }) => {
            let SharedAccess { widths, conflict } = &access;
            let culprits =
                if conflict.degree() > 1 { format!(": {}", conflict.culprits()) } else { String::new() };
            let (verdict, vector) = (conflicts(&access), counted(widths.vector() as usize, "element"));
            format!(
                "**{}{}**{culprits}.\n\nA lane moves {vector} of {} at a time. This counts plain loads and stores on 32 banks; \
                 a backend may find a matrix instruction, such as `ldmatrix`, instead.",
                verdict[..1].to_uppercase(),
                &verdict[1..],
                counted(widths.bytes() as usize, "byte"),
            )
        }
        Move::Unknown(reason) => prose(&format!("What this costs is not known: {reason}.")),
    })
}

/// The verdict, after the op.
pub(in crate::ide::mlir_file) fn hint(body: &Body, op: OpRef) -> Option<InlayHint> {
    let label = match move_of(body, op)? {
        Move::Conversion(movement) => conversion(movement).0.to_owned(),
        Move::Shared(access) => conflicts(&access),
        Move::Unknown(_) => return None,
    };
    Some(InlayHint { offset: body.read(op).clause().span()?.end as usize, label })
}

fn conflicts(access: &SharedAccess) -> String {
    match access.conflict.degree() {
        0 | 1 => "no bank conflict".to_owned(),
        degree => format!("{degree}-way bank conflict"),
    }
}

/// Where the data goes, and why.
fn conversion(movement: Movement) -> (&'static str, &'static str) {
    match movement {
        Movement::Nothing => ("no data moves", "The two encodings are equal on this shape."),
        Movement::WithinThreads => {
            ("within each thread", "Every thread keeps its elements, in other registers.")
        }
        Movement::WithinWarps { exchanges: ..2 } => {
            ("within each warp", "Lanes trade elements, which shuffles can do.")
        }
        Movement::WithinWarps { .. } => (
            "within each warp",
            "Lanes trade elements. Two or more bits move between registers and lanes, so Triton may prefer shared memory to shuffles.",
        ),
        Movement::AmongCopies => (
            "within each warp",
            "Each warp already holds a copy of what it needs. Triton may go through shared memory all the same.",
        ),
        Movement::BetweenWarps => ("through shared memory", "Warps trade elements."),
        Movement::BetweenBlocks => {
            ("through the cluster's shared memory", "The blocks hold other elements afterwards.")
        }
    }
}
