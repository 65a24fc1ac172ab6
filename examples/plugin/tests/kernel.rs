use trtmend_testing::{Array, run};

#[test]
fn places_are_those_of_the_standard_library() {
    let edges = [[-3_f32, 0., 0., 2.5, 40.], [1., 1., 1., 1., 7.]];
    let values: Vec<_> = (0..300).map(|it| (it % 150 - 20) as f32 / 2.).collect();
    let inputs = [Array::new(&[2, 5], edges.as_flattened()), Array::new(&[2, 150], &values)];
    for right in [0, 1] {
        let [places] = run(&search_sorted::OPERATOR, &[("right", right.into())], &inputs);
        for (at, (place, value)) in places.values::<i32>().into_iter().zip(&values).enumerate() {
            let is_before = |edge: &f32| edge < value || edge == value && right == 1;
            assert_eq!(place as usize, edges[at / 150].partition_point(is_before), "{value}");
        }
    }
}
