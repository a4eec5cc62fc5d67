# Only the checks for likely mistakes. Tests and workloads make those on purpose.
AllCops:
  DisabledByDefault: true
  NewCops: disable
  SuggestExtensions: false
  # The newest that Debian's RuboCop parses.
  TargetRubyVersion: 3.2
  Exclude: [bench/**/*, build/**/*, target/**/*, tests/**/*]

Lint: { Enabled: true }

# Core methods do these by definition: their blocks' and setters' values count, their floats are compared exactly, their
# classes have their superclasses' state in native form, and their signatures and exceptions are CRuby's.
Lint/BinaryOperatorWithIdenticalOperands: { Enabled: false }
Lint/DisjunctiveAssignmentInConstructor: { Enabled: false }
Lint/FloatComparison: { Enabled: false }
Lint/InheritException: { Enabled: false }
Lint/MissingSuper: { Enabled: false }
Lint/NonLocalExitFromIterator: { Enabled: false }
Lint/RedundantRequireStatement: { Enabled: false }
Lint/RedundantSplatExpansion: { Enabled: false }
Lint/RescueException: { Enabled: false }
Lint/ReturnInVoidContext: { Enabled: false }
Lint/UnreachableLoop: { Enabled: false }
Lint/UnusedMethodArgument: { AllowUnusedKeywordArguments: true }
Lint/Void: { Enabled: false }
