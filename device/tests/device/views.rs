//! View arithmetic against ndarray.

use warpmath_device::ndarray::{
    ArrayD, ArrayViewD, IxDyn, NewAxis, Order, SliceInfo, SliceInfoElem, array, s,
};
use warpmath_device::{AsView, AsViewMut, Device, ErrorKind, Result, View};
use warpmath_test_support::{Random, RngExt, assert_error, devices, seeded};

fn random_slices(random: &mut Random, shape: &[usize]) -> Vec<SliceInfoElem> {
    let mut slices = Vec::new();
    for len in shape.iter().map(|&len| len as i64) {
        let mut index = |end: i64| random.random_range(-len..end) as isize;
        let (start, end) = (index(len + 1), index(len + 1));
        let step = [1, 1, 2, 3, -1, -2][random.random_range(0..6)];
        slices.push(match random.random_range(0..10) {
            0 if len > 0 => SliceInfoElem::Index(start.min(len as isize - 1)),
            1 => SliceInfoElem::Slice { start, end: Some(end), step },
            2 => SliceInfoElem::Slice { start, end: None, step },
            _ => SliceInfoElem::Slice { start: 0, end: None, step },
        });
    }
    if shape.len() < 6 && random.random_bool(0.2) {
        slices.insert(random.random_range(0..=shape.len()), NewAxis.into());
    }
    slices
}

/// A random shape with `count` elements.
fn random_factors(random: &mut Random, mut count: usize) -> Vec<usize> {
    let mut shape = Vec::new();
    for _ in 0..random.random_range(0..4) {
        let factor = random.random_range(1..=6);
        if count.is_multiple_of(factor) {
            shape.push(factor);
            count /= factor;
        }
    }
    shape.insert(random.random_range(0..=shape.len()), count);
    shape
}

/// Whether some strides give `view`'s elements, in order, the new shape: by brute force.
fn can_reshape(view: &ArrayViewD<u32>, shape: &[usize]) -> bool {
    // Each element is its own offset.
    let offsets = view.to_shape((shape, Order::RowMajor)).unwrap().mapv(i64::from);
    offsets.axes().all(|axis| {
        let steps = offsets.lanes(axis.axis).into_iter().flat_map(|lane| {
            lane.windows(2).into_iter().map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
        });
        steps.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1])
    })
}

#[track_caller]
fn assert_same(ours: &View<u32>, theirs: &ArrayViewD<u32>) {
    assert_eq!(ours.to_ndarray().unwrap(), theirs, "{ours:?}");
}

#[test]
fn chains_of_operations_match_ndarray() -> Result<()> {
    for dev in devices() {
        let random = &mut seeded(4);
        for _ in 0..300 {
            let shape: Vec<usize> =
                (0..random.random_range(1..5)).map(|_| random.random_range(1..7)).collect();
            let values = ArrayD::from_shape_vec(
                &*shape,
                (0..shape.iter().product::<usize>() as u32).collect(),
            )
            .unwrap();
            let array = dev.upload(&values)?;
            let (mut ours, mut theirs) = (array.as_view(), values.view());
            for _ in 0..random.random_range(1..4) {
                if random.random_bool(0.6) {
                    let slices = random_slices(random, theirs.shape());
                    ours =
                        ours.slice(SliceInfo::<_, IxDyn, IxDyn>::try_from(&slices[..]).unwrap())?;
                    theirs = theirs.slice_move(&slices[..]);
                } else {
                    let mut axes: Vec<_> = (0..theirs.ndim()).collect();
                    axes.sort_by_cached_key(|_| random.random::<u32>());
                    (ours, theirs) = (ours.permute(&axes)?, theirs.permuted_axes(axes));
                }
                assert_same(&ours, &theirs);
            }

            let new_shape = random_factors(random, theirs.len());
            match ours.reshape(&new_shape) {
                Ok(reshaped) => {
                    assert_same(&reshaped, &theirs.to_shape(&*new_shape).unwrap().view())
                }
                Err(_) => assert!(!can_reshape(&theirs, &new_shape), "{ours:?} to {new_shape:?}"),
            }
            let wider: Vec<_> = [2]
                .iter()
                .chain(theirs.shape())
                .map(|&len| if len == 1 { 3 } else { len })
                .collect();
            assert_same(&ours.broadcast(&wider)?, &theirs.broadcast(wider).unwrap());
        }
    }
    Ok(())
}

#[test]
fn windows_overlap_and_drop_the_ragged_end() -> Result<()> {
    let values = array![[0, 1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11]];
    let windows = values.as_view().windows(1, 3, 2)?;
    assert_eq!(
        windows.to_ndarray()?,
        array![[[0, 1, 2], [2, 3, 4]], [[6, 7, 8], [8, 9, 10]]].into_dyn()
    );
    assert_eq!(values.as_view().windows(0, 3, 1)?.shape(), [0, 6, 3]);
    assert_eq!(values.as_view().windows(0, 1 << 60, 1)?.slice(s![.., 0, -1])?.shape(), [0]);
    assert_eq!(values.as_view().windows(1, 2, usize::MAX)?.to_vec()?, [0, 1, 6, 7]);
    Ok(())
}

#[test]
fn the_sides_of_a_split_are_written_apart() -> Result<()> {
    for dev in devices() {
        let mut array = dev.zeros::<i32>([2, 3])?;
        let (mut left, right) = array.as_view_mut().split_at(1, 1)?;
        dev.copy(&[5], &mut left)?;
        dev.copy(&array![[1, 2], [3, 4]], &mut right.matrix_transpose())?;
        assert_eq!(array.to_vec()?, [5, 1, 3, 5, 2, 4]);
    }
    Ok(())
}

#[test]
fn a_shared_ndarray_is_unshared_before_it_is_written() -> Result<()> {
    let original = array![1, 2].into_shared();
    let mut clone = original.clone();
    devices()[0].copy(&[9], &mut clone)?;
    assert_eq!((original.to_vec(), clone.to_vec()), (vec![1, 2], vec![9, 9]));
    Ok(())
}

#[test]
fn bad_arguments_are_errors_where_ndarray_would_panic() -> Result<()> {
    let mut values = array![[0, 1, 2], [3, 4, 5]];
    assert_error(values.as_view_mut().split_at(1, 4), ErrorKind::Shape, &["split_at", "4"]);
    let view = values.as_view();
    assert_error(view.slice(s![2, ..]), ErrorKind::Shape, &["slice", "axis 0"]);
    assert_error(view.slice(s![.., -4..]), ErrorKind::Shape, &["slice", "axis 1"]);
    assert_error(view.slice(s![..]), ErrorKind::Shape, &["slice", "expected 2"]);
    assert_error(view.permute(&[0, 0]), ErrorKind::InvalidArgument, &["permute", "[0, 0]"]);
    assert_error(view.matrix_transpose().reshape(6), ErrorKind::Shape, &["without a copy"]);
    assert_error(view.broadcast([2, 4]), ErrorKind::Shape, &["[2, 3]", "[2, 4]"]);
    assert_error(view.broadcast([1 << 62, 2, 3]), ErrorKind::TooLarge, &["broadcast"]);
    assert_error(view.windows(2, 1, 1), ErrorKind::InvalidArgument, &["`axis` is 2"]);
    assert_error(view.windows(1, 1, 0), ErrorKind::InvalidArgument, &["`hop` is 0"]);
    assert_eq!(view.slice(s![..;isize::MIN, ..;isize::MAX])?.to_vec()?, [3]);
    Ok(())
}
