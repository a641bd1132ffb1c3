use std::collections::VecDeque;

use super::Next;
use crate::{Board, Policy, TaskId};

/// First come, first served, each on the next target that has room.
#[derive(Default)]
pub struct RoundRobin {
    queue: VecDeque<TaskId>,
    turn: usize,
}

impl Policy for RoundRobin {
    fn ready(&mut self, _: &Board, task: TaskId) {
        self.queue.push_back(task);
    }

    fn next(&mut self, board: &Board) -> Next {
        let (count, Some(&task)) = (board.platform().targets.len(), self.queue.front()) else {
            return Next::Wait(None);
        };
        let mut turns = (self.turn..self.turn + count).map(|turn| turn % count);
        let Some(target) = turns.find(|&target| board.room(task, target).is_some()) else {
            return Next::Wait(None);
        };
        self.turn = target + 1;
        self.queue.pop_front();
        Next::now(board, task, target)
    }
}
