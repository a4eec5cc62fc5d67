//! What must be known about a scope before any of its code is emitted.

use crate::MAX_DEPTH;
use ruby_prism::{self as prism, Node, Visit};

/// Methods that look into their caller's frame.
const FRAME_METHODS: [&str; 14] = [
    "binding",
    "eval",
    "instance_eval",
    "class_eval",
    "module_eval",
    "local_variables",
    "private",
    "public",
    "protected",
    "module_function",
    "attr_reader",
    "attr_writer",
    "attr_accessor",
    "define_method",
];
/// How many of those, from the first on, take its binding.
const BINDING_METHODS: usize = 6;

/// Methods that read or set their caller's `$_`.
const LINE_METHODS: [&str; 8] = ["gets", "readline", "print", "~", "chomp", "chop", "sub", "gsub"];

/// The global variables that are views of `$~`, with the part that each gives.
pub(crate) fn match_part(name: &[u8]) -> Option<&'static str> {
    Some(match name {
        b"$~" | b"$LAST_MATCH_INFO" => "~",
        b"$&" | b"$MATCH" => "&",
        b"$`" | b"$PREMATCH" => "`",
        b"$'" | b"$POSTMATCH" => "'",
        b"$+" | b"$LAST_PAREN_MATCH" => "+",
        _ => return None,
    })
}

#[derive(Default)]
pub(crate) struct Facts {
    // Of the scope itself.
    pub has_blocks: bool,
    pub needs_frame: bool,
    pub takes_binding: bool,
    pub breaks: bool,
    pub redoes: bool,
    pub touches_last_line: bool,
    pub sends: bool,
    // Of the scope and the blocks in it.
    pub reads_match: bool,
    pub mentions_last_line: bool,
    pub uses_block: bool,
    pub assigns_locals: bool,
    pub retries: bool,
    pub flip_flops: Vec<u32>,
    // Of those blocks, or of `eval`.
    pub inner_yields: bool,
    pub inner_returns: bool,

    pub too_deep: bool,
    depth: usize,
    blocks: usize,
}

impl Facts {
    pub fn of<'a, 'pr: 'a>(nodes: impl IntoIterator<Item = &'a Node<'pr>>) -> Facts {
        let mut facts = Facts::default();
        nodes.into_iter().for_each(|node| facts.visit(node));
        facts
    }

    fn in_block(&mut self, visit: impl FnOnce(&mut Facts)) {
        self.has_blocks = true;
        self.blocks += 1;
        visit(self);
        self.blocks -= 1;
    }

    fn note_call(&mut self, name: &[u8], has_block: bool) {
        self.reads_match |= name == b"last_match";
        self.sends |= self.blocks == 0 && name == b"__send__";
        self.touches_last_line |= self.blocks == 0 && LINE_METHODS.iter().any(|known| known.as_bytes() == name);
        self.inner_yields |= self.blocks > 0 && name == b"block_given?";
        let Some(index) = FRAME_METHODS.iter().position(|known| known.as_bytes() == name) else { return };
        let takes_binding = index < BINDING_METHODS && !has_block;
        self.needs_frame |= self.blocks == 0 && (takes_binding || index >= BINDING_METHODS);
        self.takes_binding |= self.blocks == 0 && takes_binding;
        for fact in [&mut self.reads_match, &mut self.uses_block, &mut self.inner_yields, &mut self.inner_returns] {
            *fact |= takes_binding;
        }
    }

    fn note(&mut self, node: &Node<'_>) {
        match node {
            Node::BreakNode { .. } => self.breaks |= self.blocks == 0,
            Node::RedoNode { .. } => self.redoes |= self.blocks == 0,
            Node::RetryNode { .. } => self.retries = true,
            Node::ReturnNode { .. } => self.inner_returns |= self.blocks > 0,
            Node::YieldNode { .. } | Node::SuperNode { .. } | Node::ForwardingSuperNode { .. } => {
                self.uses_block = true;
                self.inner_yields |= self.blocks > 0;
            }
            Node::MatchLastLineNode { .. } | Node::InterpolatedMatchLastLineNode { .. } => self.note_call(b"~", false),
            Node::BackReferenceReadNode { .. }
            | Node::NumberedReferenceReadNode { .. }
            | Node::MatchWriteNode { .. } => self.reads_match = true,
            Node::FlipFlopNode { .. } => self.flip_flops.push(node.location().start()),
            Node::LocalVariableWriteNode { .. }
            | Node::LocalVariableTargetNode { .. }
            | Node::LocalVariableAndWriteNode { .. }
            | Node::LocalVariableOrWriteNode { .. }
            | Node::LocalVariableOperatorWriteNode { .. } => self.assigns_locals = true,
            _ => {
                let name = node.as_global_variable_read_node().map(|node| node.name());
                let name = name.or_else(|| node.as_global_variable_write_node().map(|node| node.name()));
                let name = name.or_else(|| node.as_global_variable_operator_write_node().map(|node| node.name()));
                let name = name.or_else(|| node.as_global_variable_or_write_node().map(|node| node.name()));
                let name = name.or_else(|| node.as_global_variable_and_write_node().map(|node| node.name()));
                let name = name.or_else(|| node.as_global_variable_target_node().map(|node| node.name()));
                let Some(name) = name.as_ref().map(|name| name.as_slice()) else { return };
                self.reads_match |= match_part(name).is_some();
                if matches!(name, b"$_" | b"$LAST_READ_LINE") {
                    self.mentions_last_line = true;
                    self.touches_last_line |= self.blocks == 0;
                }
            }
        }
    }
}

/// Prism limits the depth of what it parses by recursion. These nodes can be chained without that.
macro_rules! bounded {
    ($($visit:ident($node:ident)),*) => {$(
        fn $visit(&mut self, node: &prism::$node<'pr>) {
            if !self.too_deep {
                prism::$visit(self, node);
            }
        }
    )*};
}

impl<'pr> Visit<'pr> for Facts {
    bounded!(
        visit_and_node(AndNode),
        visit_or_node(OrNode),
        visit_if_node(IfNode),
        visit_unless_node(UnlessNode),
        visit_while_node(WhileNode),
        visit_until_node(UntilNode),
        visit_rescue_modifier_node(RescueModifierNode),
        visit_constant_path_node(ConstantPathNode),
        visit_alternation_pattern_node(AlternationPatternNode)
    );

    fn visit_branch_node_enter(&mut self, node: Node<'pr>) {
        self.depth += 1;
        self.too_deep |= self.depth > MAX_DEPTH;
        self.note(&node);
    }

    fn visit_branch_node_leave(&mut self) {
        self.depth -= 1;
    }

    fn visit_leaf_node_enter(&mut self, node: Node<'pr>) {
        self.note(&node);
    }

    fn visit_call_node(&mut self, node: &prism::CallNode<'pr>) {
        let name = node.name();
        self.note_call(name.as_slice(), node.block().is_some());
        if matches!(name.as_slice(), b"send" | b"__send__" | b"public_send" | b"method" | b"instance_method")
            && let Some(sent) = node.arguments().and_then(|list| list.arguments().first()?.as_symbol_node())
        {
            self.note_call(sent.unescaped(), node.block().is_some());
        }
        if !self.too_deep {
            prism::visit_call_node(self, node);
        }
    }

    fn visit_block_node(&mut self, node: &prism::BlockNode<'pr>) {
        self.in_block(|facts| prism::visit_block_node(facts, node));
    }

    fn visit_lambda_node(&mut self, node: &prism::LambdaNode<'pr>) {
        self.in_block(|facts| prism::visit_lambda_node(facts, node));
    }

    fn visit_post_execution_node(&mut self, node: &prism::PostExecutionNode<'pr>) {
        self.in_block(|facts| prism::visit_post_execution_node(facts, node));
    }

    fn visit_for_node(&mut self, node: &prism::ForNode<'pr>) {
        self.visit(&node.collection());
        self.in_block(|facts| {
            node.statements()
                .into_iter()
                .map(|body| body.as_node())
                .chain([node.index()])
                .for_each(|part| facts.visit(&part))
        });
    }

    fn visit_def_node(&mut self, node: &prism::DefNode<'pr>) {
        node.receiver().iter().for_each(|receiver| self.visit(receiver));
    }

    fn visit_class_node(&mut self, node: &prism::ClassNode<'pr>) {
        node.superclass().into_iter().chain([node.constant_path()]).for_each(|part| self.visit(&part));
    }

    fn visit_module_node(&mut self, node: &prism::ModuleNode<'pr>) {
        self.visit(&node.constant_path());
    }

    fn visit_singleton_class_node(&mut self, node: &prism::SingletonClassNode<'pr>) {
        self.visit(&node.expression());
    }
}
