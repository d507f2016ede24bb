//! `upslope demo`.

use crate::support::Project;

#[test]
fn the_demo_climbs_a_real_kernel_and_refuses_a_folder_in_use() {
    let mut project = Project::new();
    project.upslope(&["demo", "."]).exits(2).says("not empty");

    let folder = project.out.join("demo");
    project.upslope(&["demo", folder.to_str().unwrap()]).exits(0).says("upslope apply");
    project.folder = folder;
    assert_eq!(project.column("cycle").len(), 30);
    assert!(project.column("status").contains(&"keep".to_owned()));
    assert_eq!(project.git(&["diff", "--name-only", "HEAD", "upslope/gflops"]), "kernel.c");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
