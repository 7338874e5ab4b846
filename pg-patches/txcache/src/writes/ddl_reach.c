/*
 * ddl_reach.c
 *		Classifies utility statements.  One that is not listed reaches the whole database.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"

#include "writes/ddl.h"

static DdlReach
reach_of_object(ObjectType type)
{
	switch (type)
	{
		case OBJECT_COLUMN:
		case OBJECT_FOREIGN_TABLE:
		case OBJECT_INDEX:
		case OBJECT_MATVIEW:
		case OBJECT_POLICY:
		case OBJECT_RULE:
		case OBJECT_SEQUENCE:
		case OBJECT_STATISTIC_EXT:
		case OBJECT_TABCONSTRAINT:
		case OBJECT_TABLE:
		case OBJECT_TRIGGER:
		case OBJECT_VIEW:
			return REACH_RELATIONS;
		case OBJECT_DATABASE:	/* its owner is a member of pg_database_owner */
		case OBJECT_ROLE:
			return REACH_CLUSTER;
		default:
			return REACH_DATABASE;
	}
}

DdlReach
txc_ddl_reach(Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_AlterDatabaseSetStmt:
		case T_AlterPublicationStmt:
		case T_AlterRoleSetStmt:
		case T_AlterSubscriptionStmt:
		case T_AlterSystemStmt:
		case T_CallStmt:
		case T_CheckPointStmt:
		case T_ClosePortalStmt:
		case T_ClusterStmt:
		case T_CommentStmt:
		case T_ConstraintsSetStmt:
		case T_CopyStmt:
		case T_CreatePublicationStmt:
		case T_CreateStatsStmt:
		case T_CreateSubscriptionStmt:
		case T_CreatedbStmt:
		case T_DeallocateStmt:
		case T_DeclareCursorStmt:
		case T_DiscardStmt:
		case T_DoStmt:
		case T_DropSubscriptionStmt:
		case T_DropdbStmt:
		case T_ExecuteStmt:
		case T_ExplainStmt:
		case T_FetchStmt:
		case T_ListenStmt:
		case T_LoadStmt:
		case T_LockStmt:
		case T_NotifyStmt:
		case T_PrepareStmt:
		case T_TransactionStmt:
		case T_UnlistenStmt:
		case T_VacuumStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			return REACH_NOTHING;

		case T_AlterPolicyStmt:
		case T_AlterSeqStmt:
		case T_CreateForeignTableStmt:
		case T_CreatePolicyStmt:
		case T_CreateSeqStmt:
		case T_CreateStmt:
		case T_CreateTableAsStmt:
		case T_CreateTrigStmt:
		case T_IndexStmt:
		case T_RefreshMatViewStmt:
		case T_ReindexStmt:
		case T_RuleStmt:
		case T_TruncateStmt:
		case T_ViewStmt:
			return REACH_RELATIONS;

		case T_AlterObjectSchemaStmt:
			return reach_of_object(((AlterObjectSchemaStmt *) statement)->objectType);
		case T_AlterOwnerStmt:
			return reach_of_object(((AlterOwnerStmt *) statement)->objectType);
		case T_AlterTableStmt:
			return reach_of_object(((AlterTableStmt *) statement)->objtype);
		case T_DropStmt:
			return reach_of_object(((DropStmt *) statement)->removeType);
		case T_RenameStmt:
			return reach_of_object(((RenameStmt *) statement)->renameType);

		case T_AlterRoleStmt:
		case T_CreateRoleStmt:
		case T_DropRoleStmt:
		case T_GrantRoleStmt:
		case T_ReassignOwnedStmt:
			return REACH_CLUSTER;

		default:
			return REACH_DATABASE;
	}
}
