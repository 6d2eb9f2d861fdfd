//! The things that a valid program may do, and that an optimisation may overlook.

use crate::differential::dice::Dice;
use crate::differential::program::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// An input is another pointer into the output.
    Alias,
    /// Input and output both come from one `restrict` pointer.
    RestrictDerived,
    /// `kernels` works an input out from the output's pointer, ahead of its loops.
    DerivedInRegion,
    /// An input is the output's device address, in a `deviceptr` clause.
    StaleDeviceptr,
    /// An input is the output at a distance that an earlier region has set on the device.
    StaleShift,
    /// An earlier region has shortened the output's row stride on the device, so that rows overlap.
    StaleStride,
    /// An earlier region has raised a loop's bound on the device.
    StaleBound,
    /// Input and output are different members of an array of unions.
    TypeUnion,
    /// An input reads the output through a `may_alias` or character type.
    TypeMayAlias,
    /// A loop's bound is an element of the output.
    OverwrittenBound,
    /// A coefficient is an element of the output, behind a pointer or a reference.
    ScalarInArray,
    /// `kernels` and a function that it calls share a global scalar, which one of them assigns.
    ScalarByCall,
    /// `kernels` assigns a scalar that a lambda has captured by reference.
    ScalarByLambda,
    /// `kernels` assigns a scalar and reads it through a pointer.
    ScalarByPointer,
    /// An outer loop reads an element that its inner loop overwrites.
    MergePivot,
    /// An index wraps round on its way to its bound.
    CountWrapping,
    /// A loop's step is known only at run time.
    CountStep,
    /// One unsigned comparison tests both ends of a range.
    UnsignedGuard,
    /// A histogram is also updated outside its loop.
    AtomicOutside,
    /// A histogram is also read or updated through another pointer.
    AtomicAlias,
    /// An optional counter is a null pointer.
    AccumulatorNull,
    /// One iteration adds to a counter, and reads it by another name.
    AccumulatorAlias,
    /// An inner `loop` adds into memory with no `reduction` clause. accc promises the serial result.
    SumWithoutClause,
    /// A nest reads what a like nest wrote, with no `gang(static:)`. accc promises the same gang for the same row.
    LikeNests,
    /// An address depends on the element that the iteration then overwrites.
    Lookup,
    /// In a triangle with no clause, the subscripts of an empty row would leave the array.
    EmptyRow,
    /// An input is `volatile`.
    Volatile,
    /// Some loops have only a few iterations.
    TinySize,
}

use Hazard::*;

impl Hazard {
    /// Each with its weight.
    pub const ALL: &[(usize, Self)] = &[
        (4, Alias),
        (3, RestrictDerived),
        (2, DerivedInRegion),
        (2, StaleDeviceptr),
        (3, StaleShift),
        (1, StaleStride),
        (2, StaleBound),
        (2, TypeUnion),
        (2, TypeMayAlias),
        (3, OverwrittenBound),
        (2, ScalarInArray),
        (2, ScalarByCall),
        (3, ScalarByLambda),
        (1, ScalarByPointer),
        (4, MergePivot),
        (4, CountWrapping),
        (2, CountStep),
        (3, UnsignedGuard),
        (3, AtomicOutside),
        (3, AtomicAlias),
        (2, AccumulatorNull),
        (2, AccumulatorAlias),
        (1, SumWithoutClause),
        (1, LikeNests),
        (1, Lookup),
        (1, EmptyRow),
        (1, Volatile),
        (3, TinySize),
    ];

    /// Up to three hazards. At most one reaches into the output, since two could break the promise of a `restrict`.
    pub fn draw(dice: &Dice, language: Language) -> Vec<Self> {
        let (count, mut drawn) = (dice.weighted(&[(2, 0), (5, 1), (2, 2), (1, 3)]), Vec::<Self>::new());
        while drawn.len() < count {
            let hazard = dice.weighted(Self::ALL);
            let clashes = |other: &Self| *other == hazard || (other.reaches_output() && hazard.reaches_output());
            if !drawn.iter().any(clashes) && (hazard != ScalarByLambda || language == Language::Cpp) {
                drawn.push(hazard);
            }
        }
        drawn
    }

    pub fn name(self) -> &'static str {
        match self {
            Alias => "alias",
            RestrictDerived => "restrict-derived",
            DerivedInRegion => "derived-in-region",
            StaleDeviceptr => "stale-deviceptr",
            StaleShift => "stale-shift",
            StaleStride => "stale-stride",
            StaleBound => "stale-bound",
            TypeUnion => "type-union",
            TypeMayAlias => "type-may-alias",
            OverwrittenBound => "overwritten-bound",
            ScalarInArray => "scalar-in-array",
            ScalarByCall => "scalar-by-call",
            ScalarByLambda => "scalar-by-lambda",
            ScalarByPointer => "scalar-by-pointer",
            MergePivot => "merge-pivot",
            CountWrapping => "count-wrapping",
            CountStep => "count-step",
            UnsignedGuard => "unsigned-guard",
            AtomicOutside => "atomic-outside",
            AtomicAlias => "atomic-alias",
            AccumulatorNull => "accumulator-null",
            AccumulatorAlias => "accumulator-alias",
            SumWithoutClause => "sum-without-clause",
            LikeNests => "like-nests",
            Lookup => "lookup",
            EmptyRow => "empty-row",
            Volatile => "volatile",
            TinySize => "tiny-size",
        }
    }

    /// Whether it gives the output's memory a second name.
    pub fn reaches_output(self) -> bool {
        self.feeds_back() || self == AtomicAlias
    }

    /// Whether one iteration may read what another wrote. Values then grow without limit, and must be unsigned.
    pub fn feeds_back(self) -> bool {
        self.needs_words()
            || matches!(
                self,
                Alias | RestrictDerived | DerivedInRegion | StaleDeviceptr | StaleShift | StaleStride | ScalarInArray
            )
    }

    /// Whether elements must be `unsigned`, and every store is cut down by a modulus.
    pub fn needs_words(self) -> bool {
        matches!(self, TypeUnion | TypeMayAlias | OverwrittenBound)
    }

    /// Whether no directive may call the loops independent.
    pub fn needs_analysis(self) -> bool {
        self.feeds_back() || self == CountWrapping
    }

    /// Whether a statement must run once, before the loops and in their region.
    pub fn needs_kernels(self) -> bool {
        matches!(self, ScalarByCall | ScalarByLambda | ScalarByPointer | DerivedInRegion)
    }
}
