//! The loop nests of numerical programs that optimisations look for.
//!
//! Each is independent where it asks for a nest, as long as its arrays are apart. It asks for its element, its extents,
//! its output, its inputs and its loops, in that order.

mod elimination;
mod histogram;
mod product;
mod rewritable;
mod stencil;
mod stream;
mod sum;

use super::draft::Draft;
use super::frame::Code;

/// A name, and the function that writes the shape.
type Shape = (&'static str, fn(&mut Draft<'_>) -> Code);

/// With weights that let each optimisation fire about as often as the others.
pub const ALL: &[(usize, Shape)] = &[
    (5, ("product", product::matrix_product)),
    (7, ("triangular-product", product::triangular_product)),
    (7, ("flat-product", product::flat_product)),
    (1, ("small-products", product::small_products)),
    (6, ("all-pairs", product::all_pairs)),
    (5, ("line-stencil", stencil::line)),
    (11, ("plane-stencil", stencil::plane)),
    (2, ("volume-stencil", stencil::volume)),
    (2, ("star-stencil", stencil::star)),
    (7, ("filter", stencil::filter)),
    (6, ("histogram", histogram::histogram)),
    (6, ("reduced-histogram", histogram::reduced)),
    (2, ("elimination", elimination::gaussian)),
    (2, ("row-scaling", elimination::row_scaling)),
    (1, ("two-nests", elimination::two_nests)),
    (9, ("stream", stream::stream)),
    (6, ("records", stream::records)),
    (1, ("transpose", stream::transpose)),
    (9, ("total", sum::total)),
    (4, ("sum-in-memory", sum::in_memory)),
    (2, ("row-sums", sum::dense_rows)),
    (5, ("few-rows", sum::few_rows)),
    (1, ("sparse-rows", sum::sparse_rows)),
    (1, ("triangle", sum::triangle)),
    (6, ("cpu-order", rewritable::cpu_order)),
    (2, ("chunks", rewritable::chunks)),
    (6, ("guarded", rewritable::guarded)),
    (6, ("masked-planes", rewritable::masked_planes)),
    (6, ("pipeline", rewritable::pipeline)),
];
