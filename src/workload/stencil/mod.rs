//! Star stencils, out of place, with one weight per distance. A size counts the updated cells;
//! the input's halo is extra.

mod check;
mod shapes;

use super::plan::check_indexable;
use super::{
    Array, Case, Class, Fill, Plan, Size, Tunable, Workload, check_precision, memory_working_set,
};
use crate::Result;
use crate::backend::{DeviceInfo, Scalar};
use crate::model::{DataType, Precision};

pub(super) const STENCIL_2D5: Stencil = Stencil {
    name: "stencil2d5",
    dimensions: 2,
    radius: 1,
};
pub(super) const STENCIL_3D7: Stencil = Stencil {
    name: "stencil3d7",
    dimensions: 3,
    radius: 1,
};
pub(super) const STENCIL_3D25: Stencil = Stencil {
    name: "stencil3d25",
    dimensions: 3,
    radius: 4,
};

/// By distance. They all differ, so a neighbour at the wrong distance shows.
pub(super) const WEIGHTS: [f64; 5] = [0.4, 0.13, -0.07, 0.05, -0.03];

/// Rows start at multiples of this many elements, the widest vector that a kernel uses. The same
/// gap between input rows holds one row's right halo and the next one's left.
const ROW_ALIGNMENT: usize = 16;

pub(super) struct Stencil {
    name: &'static str,
    dimensions: usize,
    radius: usize,
}

/// Where the cells lie in the two arrays. A 2D stencil has one row per plane.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub dimensions: usize,
    pub radius: usize,
    pub nx: usize,
    pub ny: usize,
    pub nz: usize,
    pub in_row: usize,
    pub in_plane: usize,
    pub out_row: usize,
    origin: usize,
}

impl Layout {
    /// The input's index of the first cell of a row.
    pub fn input_at(&self, y: usize, z: usize) -> usize {
        self.origin + z * self.in_plane + y * self.in_row
    }

    /// The distance to the next input cell along each axis.
    pub fn strides(&self) -> Vec<usize> {
        match self.dimensions {
            2 => vec![1, self.in_plane],
            _ => vec![1, self.in_row, self.in_plane],
        }
    }

    fn input_length(&self) -> usize {
        (self.nz + 2 * self.radius) * self.in_plane + ROW_ALIGNMENT
    }

    fn output_length(&self) -> usize {
        self.nz * self.ny * self.out_row
    }
}

impl Stencil {
    fn layout(&self, size: &Size) -> Result<Layout> {
        let Self {
            dimensions, radius, ..
        } = *self;
        let extent = |axis: usize| size.0[axis] as usize;
        let (nx, nz) = (extent(0), extent(dimensions - 1));
        let (ny, halo_y) = if dimensions == 3 {
            (extent(1), radius)
        } else {
            (1, 0)
        };
        let out_row = nx.next_multiple_of(ROW_ALIGNMENT);
        let in_row = out_row + ROW_ALIGNMENT;
        let in_plane = in_row * (ny + 2 * halo_y);
        check_indexable(in_plane as f64 * (nz + 2 * radius + 1) as f64)?;
        let origin = radius * in_plane + halo_y * in_row + ROW_ALIGNMENT;
        Ok(Layout {
            dimensions,
            radius,
            nx,
            ny,
            nz,
            in_row,
            in_plane,
            out_row,
            origin,
        })
    }

    /// One product for the centre; per distance, the sum of its ring and one multiply-add.
    fn flop_per_cell(&self) -> f64 {
        (1 + self.radius * (2 * self.dimensions + 1)) as f64
    }
}

impl Workload for Stencil {
    fn name(&self) -> &str {
        self.name
    }

    fn variants(&self, _: &DeviceInfo) -> Vec<String> {
        vec!["naive".into(), "tuned".into()]
    }

    fn default_sizes(&self, device: &DeviceInfo, _: &str, precision: Precision) -> Vec<Size> {
        let cells = match Class::of(device) {
            Class::SoftwareShaders => 1 << 21,
            _ => memory_working_set(device) / (2 * precision.bytes()),
        };
        let planes = |plane: u64| (cells / plane).next_multiple_of(512);
        vec![match (Class::of(device), self.dimensions) {
            (Class::Processor, 2) => Size(vec![8192, planes(8192)]),
            // Planes that a core's own cache can hold, as a domain split among cores has them.
            (Class::Processor, _) => Size(vec![128, 128, planes(128 * 128)]),
            _ => Size::with_cells(cells, self.dimensions as u32),
        }]
    }

    fn shape(&self, size: &Size) -> Result<Size> {
        size.with_axes(self.name, &["X", "Y", "Z"][..self.dimensions])
    }

    fn tunables(&self, device: &DeviceInfo, case: &Case) -> Vec<Tunable> {
        shapes::tunables(self, device, case)
    }

    fn plan(&self, device: &DeviceInfo, case: &Case) -> Result<Plan> {
        check_precision(device, case.precision)?;
        let (layout, element) = (self.layout(&case.size)?, DataType::from(case.precision));
        let arrays = vec![
            Array::new("in", element, layout.input_length() as u64, Fill::random(1)),
            Array::new("out", element, layout.output_length() as u64, Fill::Poison),
        ];
        let check = match element {
            DataType::F32 => check::check::<f32>,
            _ => check::check::<f64>,
        };
        let (cells, mut point) = (case.size.volume(), case.point(self.name));
        point.cells = Some(cells);
        let weights = WEIGHTS.map(|weight| Scalar::of(element, weight));
        let program = shapes::program(layout, device, case)?;
        let plan = Plan::single(
            point,
            program,
            arrays,
            &weights,
            Box::new(move |loaded| check(loaded, layout)),
        );
        let faces: f64 = case
            .size
            .0
            .iter()
            .map(|extent| 2.0 * cells / *extent as f64)
            .sum();
        let elements = 2.0 * cells + faces * self.radius as f64;
        Ok(plan.with_work(
            cells * self.flop_per_cell(),
            elements * element.bytes() as f64,
        ))
    }
}
