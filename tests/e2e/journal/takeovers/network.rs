//! Hosts on a bridge that leads nowhere else. The calling thread, and all that it starts, moves onto the bridge.

use std::{fs::File, os::fd::AsFd, process::Command};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::harness::Ran;

const SWITCH: u8 = 1;

pub struct Network(Vec<u8>);

pub fn address(host: u8) -> String {
    format!("10.77.0.{host}")
}

fn namespace(host: u8) -> String {
    format!("hourbook-{}-{host}", std::process::id())
}

fn ip(line: &str) {
    Ran::of(Command::new("ip").args(line.split(' '))).exits(0);
}

pub fn enter(host: u8) {
    let file = File::open(format!("/run/netns/{}", namespace(host))).unwrap();
    move_into_link_name_space(file.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
}

/// The words that run a program on a host.
pub fn launcher(host: u8) -> Vec<std::ffi::OsString> {
    ["ip", "netns", "exec", &namespace(host)].map(Into::into).into()
}

impl Network {
    pub fn new(hosts: impl IntoIterator<Item = u8>) -> Self {
        let (network, switch) = (Self([SWITCH].into_iter().chain(hosts).collect()), namespace(SWITCH));
        for host in network.0.iter().copied() {
            let (own, port) = (namespace(host), format!("port{host}"));
            ip(&format!("netns add {own}"));
            if host == SWITCH {
                ip(&format!("-n {own} link add cable type bridge"));
            } else {
                ip(&format!("-n {own} link add cable type veth peer name {port} netns {switch}"));
                ip(&format!("-n {switch} link set {port} master cable up"));
            }
            ip(&format!("-n {own} address add {}/24 dev cable", address(host)));
            ["lo", "cable"].iter().for_each(|link| ip(&format!("-n {own} link set {link} up")));
        }
        enter(SWITCH);
        network
    }

    /// What the peers send to the host vanishes. What it sends them still arrives, so it cannot know what they have.
    pub fn set_deaf(&self, host: u8, peers: impl IntoIterator<Item = u8>, is_deaf: bool) {
        for peer in peers.into_iter().filter(|peer| *peer != host) {
            let verb = if is_deaf { "add" } else { "del" };
            ip(&format!("-n {} route {verb} blackhole {}", namespace(peer), address(host)));
        }
    }

    pub fn set_plugged(&self, host: u8, is_plugged: bool) {
        ip(&format!(
            "-n {} link set port{host} {}",
            namespace(SWITCH),
            if is_plugged { "master cable" } else { "nomaster" }
        ));
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.0.iter().for_each(|host| _ = Command::new("ip").args(["netns", "del", &namespace(*host)]).output());
    }
}
