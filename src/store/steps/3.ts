/** The latest changes of access, from which a node catches up with another's. */

export const catchUpSchema = `
  create table access_changes (
    position bigint primary key, revision text not null unique, previous text not null, difference text not null)`;
